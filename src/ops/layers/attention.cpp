// Scores exist a block at a time. Every sum is whole in one product, so the blocks leave no trace in finite results.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/dtype_traits.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "isobit/math.hpp"
#include "ops/index/copy.hpp"
#include "ops/layers/common.hpp"
#include "ops/layers/fused_attention.hpp"
#include "ops/layers/regrouping.hpp"
#include "ops/matmul/job.hpp"
#include "runtime/job.hpp"

namespace isobit {
namespace {

/// What models add to hide a key is this or less.
constexpr double hiding_score = -9000;

struct Block {
  Slice samples;
  Slice heads;
  Slice queries;
  Slice keys;

  [[nodiscard]] std::vector<Index> of_queries() const { return {samples, heads, Slice{}, queries}; }
  [[nodiscard]] std::vector<Index> of_keys() const { return {samples, heads, Slice{}, keys}; }
  [[nodiscard]] std::vector<Index> of_scores() const { return {samples, heads, Slice{}, queries, keys}; }
};

/// A view that has been broadcast, as it was before.
Array without_repeats(const Array& array) {
  const Recipe load = recipe_of(*array.node());
  if (load.op != Op::load) return array;
  std::vector<Index> firsts;
  for (const std::int64_t stride : load.strides) firsts.emplace_back(stride == 0 ? Slice{.stop = 1} : Slice{});
  return slice(array, firsts);
}

/// All arrays are (samples, heads of the keys, heads that share them or 1, rows, columns).
class Attention {
 public:
  Attention(std::string_view caller, const Array& query, const Array& key, const Array& value, const Attending& how)
      : how_(how),
        shape_(checked_scores(caller, query, key, value)),
        q_(in_heads(query)),
        k_(in_key_heads(key)),
        v_(in_key_heads(value)),
        wide_(working_float_type(query.dtype())),
        scale_(how.scale.value_or(1 / std::sqrt(as_double(std::max<std::int64_t>(query.shape().back(), 1))))) {
    if (how.dropout != 0 && !how.dropout_key) throw ValueError(fmt::format("{}: dropout needs a key", caller));
    if (how.dropout != 0) kept_ = dropout_mask(*how.dropout_key, shape_, how.dropout, query.device());
    if (how.mask) take_mask(caller, *how.mask, layers::joined(layers::part_of(query.shape(), 0, 1), {shape_[4]}));
  }

  [[nodiscard]] Array in_heads(const Array& array) const {
    return reshape(eval(array), {shape_[0], shape_[1], shape_[2], shape_[3], array.shape().back()});
  }

  [[nodiscard]] Attended forward() const {
    if (!own_origins_ && fused().suits_device()) {
      const auto [output, statistics] = fused().forward();
      return {output.is_product ? over_total(output.values, slice(statistics, {1})) : output.values, statistics};
    }
    layers::Assembly output = assembly(q_.dtype(), shape_[2], shape_[3], v_.shape()[4]);
    layers::Assembly peaks = assembly(wide_, shape_[2], shape_[3], 1);
    layers::Assembly totals = assembly(wide_, shape_[2], shape_[3], 1);
    const Array units = eval(ones({shape_[4], 1}, q_.dtype(), q_.device()));
    for (const Block& block : blocks(true)) {
      Array weights = scores(block);
      const Array peak = max(eval(weights), -1, true);
      weights = eval(astype(exp(weights - where(peak == -layers::infinity, 0, peak)), q_.dtype()));
      std::optional<layers::Regrouping> regrouping;
      if (own_origins_) regrouping.emplace(weights, slice(*own_origins_, block.of_queries()), how_.accumulate);
      const auto weighted = [&](const Array& values) {
        return regrouping ? regrouping->product(weights, values) : product(weights, values);
      };
      const Array total = eval(weighted(slice(units, {block.keys})));
      if (kept_) weights = eval(where(slice(*kept_, block.of_scores()), weights, 0));
      output.set(block.of_queries(), over_total(weighted(slice(v_, block.of_keys())), total));
      peaks.set(block.of_queries(), peak);
      totals.set(block.of_queries(), total);
    }
    return {output.whole(), stack({peaks.whole(), totals.whole()})};
  }

  [[nodiscard]] AttentionGradients backward(const Array& gradient, const Array& output, const Array& peaks,
                                            const Array& totals, bool wants_mask) const {
    const layers::QueryRows rows{gradient, eval(where(peaks == -layers::infinity, 0, peaks)),
                                 eval(where(totals == 0, 0, 1 / totals)),
                                 sum(astype(gradient, wide_) * astype(output, wide_), -1, true)};
    if (!wants_mask && fused().suits_device()) {
      const auto [query, key, value] = fused().backward(rows);
      return {query.is_product ? scaled(query.values, scale_) : query.values,
              rotated(key.is_product ? over_sharers(key.values, scale_) : key.values, 3, -1),
              rotated(value.is_product ? over_sharers(value.values, keeping_scale()) : value.values, 3, -1),
              std::nullopt};
    }
    layers::Assembly of_query = assembly(q_.dtype(), shape_[2], shape_[3], q_.shape()[4]);
    layers::Assembly of_key = assembly(q_.dtype(), 1, shape_[4], k_.shape()[4]);
    layers::Assembly of_value = assembly(q_.dtype(), 1, shape_[4], v_.shape()[4]);
    layers::Assembly of_scores = assembly(q_.dtype(), shape_[2], shape_[3], shape_[4]);
    const auto add_keys = [&](const Block& block, const Array& weights, const Array& slopes) {
      const Array kept = kept_ ? where(slice(*kept_, block.of_scores()), weights, 0) : weights;
      const Array values = product(matrix_transpose(kept), slice(gradient, block.of_queries()));
      of_value.set(block.of_keys(), over_sharers(values, keeping_scale()));
      const Array keys = product(matrix_transpose(slopes), slice(q_, block.of_queries()));
      of_key.set(block.of_keys(), over_sharers(keys, scale_));
    };

    const bool is_one_pass = span(true) >= shape_[3] && (!skips() || shape_[4] <= shape_[3]);
    for (const Block& block : blocks(true)) {
      const auto [weights, slopes] = derivatives(block, rows);
      of_query.set(block.of_queries(), scaled(product(slopes, slice(k_, block.of_keys())), scale_));
      if (is_one_pass) add_keys(block, weights, slopes);
      if (wants_mask) of_scores.set(block.of_scores(), slopes);
    }
    for (const Block& block : is_one_pass ? std::vector<Block>() : blocks(false)) {
      const auto [weights, slopes] = derivatives(block, rows);
      add_keys(block, weights, slopes);
    }
    return {of_query.whole(), rotated(of_key.whole(), 3, -1), rotated(of_value.whole(), 3, -1),
            wants_mask ? std::optional(rotated(of_scores.whole(), 4, -1)) : std::nullopt};
  }

 private:
  static Shape checked_scores(std::string_view caller, const Array& query, const Array& key, const Array& value) {
    layers::check_alike(caller, query, key);
    layers::check_alike(caller, query, value);
    const auto with_heads = [](const Array& array) {
      return array.ndim() == 2 ? layers::joined({1}, array.shape()) : array.shape();
    };
    const Shape q = with_heads(query);
    const Shape k = with_heads(key);
    const std::size_t rank = q.size();
    if (query.ndim() < 2 || key.ndim() != query.ndim() || value.ndim() != query.ndim() || q.back() != k.back() ||
        layers::part_of(key.shape(), 0, 1) != layers::part_of(value.shape(), 0, 1) ||
        layers::part_of(q, 0, 3) != layers::part_of(k, 0, 3) ||
        (k[rank - 3] == 0 ? q[rank - 3] : q[rank - 3] % k[rank - 3]) != 0) {
      throw ShapeError(fmt::format("{}: queries {}, keys {} and values {} do not fit (..., heads, length, width)",
                                   caller, shape_text(query.shape()), shape_text(key.shape()),
                                   shape_text(value.shape())));
    }
    const Shape scores{element_count(layers::part_of(q, 0, 3)), k[rank - 3],
                       q[rank - 3] / std::max<std::int64_t>(k[rank - 3], 1), q[rank - 2], k[rank - 2]};
    check_shape(caller, scores);
    return scores;
  }

  [[nodiscard]] Array in_key_heads(const Array& array) const {
    return reshape(eval(array), {shape_[0], shape_[1], 1, shape_[4], array.shape().back()});
  }

  void take_mask(std::string_view caller, const Array& mask, const Shape& scores) {
    check_same_device(caller, mask, q_);
    if (mask.dtype() != DType::boolean && !is_float(mask.dtype())) {
      throw ValueError(fmt::format("{}: a mask holds booleans or floats, not {}", caller, dtype_name(mask.dtype())));
    }
    if (broadcast_shapes(caller, mask.shape(), scores) != scores) {
      throw ShapeError(fmt::format("{}: a mask of shape {} does not broadcast to the scores' {}", caller,
                                   shape_text(mask.shape()), shape_text(scores)));
    }
    if (element_count(shape_) == 0) return;
    // It keeps a length of 1 for heads and queries if it has one, so that it is not read or copied for each.
    const Array distinct = without_repeats(mask);
    const Shape own =
        layers::joined(Shape(std::max<std::size_t>(scores.size(), 3) - mask.shape().size(), 1), distinct.shape());
    const bool has_heads = own[own.size() - 3] > 1;
    const std::int64_t rows = own[own.size() - 2];
    const Shape spread = layers::joined(layers::part_of(scores, 0, std::min<std::size_t>(scores.size(), 3)),
                                        {own[own.size() - 3], rows, shape_[4]});
    mask_ = reshape(broadcast_to(distinct, spread),
                    {shape_[0], has_heads ? shape_[1] : 1, has_heads ? shape_[2] : 1, rows, shape_[4]});
    const bool is_boolean = mask.dtype() == DType::boolean;
    if (how_.is_causal) mask_ = is_boolean ? *mask_ & is_past() : where(is_past(), *mask_, -layers::infinity);

    // Sums over keys are grouped from the first one that a sample sees, so that padding before it moves no group.
    // One chain of `fma` has no groups.
    if (shape_[4] > IB_PIECE_STEPS || (is_half(q_.dtype()) && how_.accumulate != Accumulate::fma)) {
      const auto seen = [&] { return is_boolean ? *mask_ : *mask_ > hiding_score; };
      origins_ = argmax(any(seen(), {1, 2, 3}, true), 4, true);
      mask_ = rotated(*mask_, 4, 1);
      k_ = rotated(k_, 3, 1);
      v_ = rotated(v_, 3, 1);
      // Under a sliding window each query starts later, where a cache of keys would start too.
      if (mask_->size() > shape_[0] * shape_[4]) {
        own_origins_ = broadcast_to(argmax(seen(), 4, true), layers::joined(layers::part_of(shape_, 0, 1), {1}));
      }
    }
    // Each head would compute it again.
    mask_ = broadcast_to(eval(mask.dtype() == DType::f64 ? astype(*mask_, wide_) : *mask_), shape_);
  }

  [[nodiscard]] Array rotated(const Array& array, std::size_t axis, int direction) const {
    if (!origins_) return array;
    Shape along(5, 1);
    along[axis] = shape_[4];
    return gather_along(array, axis, (make_positions(array.device(), along) + direction * *origins_) % shape_[4]);
  }

  /// Whether each key is at or before each query.
  [[nodiscard]] Array is_past() const {
    return make_array(q_.device(), DType::i64, {shape_[3], shape_[4]}, {.op = Op::position, .strides = {-1, 1}}) <= 0;
  }

  [[nodiscard]] bool skips() const { return how_.is_causal && !mask_; }
  [[nodiscard]] double keeping_scale() const { return how_.dropout < 1 ? 1 / (1 - how_.dropout) : 0; }
  [[nodiscard]] std::int64_t budget() const {
    return layers::block_budget(q_.device(), std::max(q_.size(), k_.size()));
  }

  [[nodiscard]] layers::Assembly assembly(DType dtype, std::int64_t sharing, std::int64_t rows,
                                          std::int64_t columns) const {
    return {q_.device(), dtype, {shape_[0], shape_[1], sharing, rows, columns}};
  }

  /// The queries, or keys, of a block.
  [[nodiscard]] std::int64_t span(bool of_queries) const {
    if (skips()) return IB_CAUSAL_SPAN;
    return std::max<std::int64_t>(budget() / std::max<std::int64_t>(shape_[2] * shape_[of_queries ? 4 : 3], 1) / 64,
                                  1) *
           64;
  }

  /// Each holds some queries and all the keys that they see, or the other way round.
  [[nodiscard]] std::vector<Block> blocks(bool of_queries) const {
    std::vector<Block> all;
    if (element_count(shape_) == 0) return all;
    const std::int64_t length = shape_[of_queries ? 3 : 4];
    const std::int64_t step = std::min(span(of_queries), length);
    const std::int64_t heads = std::max<std::int64_t>(budget() / (shape_[2] * step * shape_[of_queries ? 4 : 3]), 1);
    const std::int64_t samples = std::max<std::int64_t>(heads / shape_[1], 1);
    for (std::int64_t sample = 0; sample < shape_[0]; sample += samples) {
      for (std::int64_t head = 0; head < shape_[1]; head += heads) {
        for (std::int64_t first = 0; first < length; first += step) {
          Block block{{sample, sample + samples}, {head, head + heads}, {}, {}};
          (of_queries ? block.queries : block.keys) = {first, first + step};
          if (skips() && of_queries) block.keys.stop = first + step;
          // Zeros before a sum change nothing, as long as no piece moves.
          if (skips() && !of_queries)
            block.queries.start = shape_[3] > IB_PIECE_STEPS ? first / IB_PIECE_STEPS * IB_PIECE_STEPS : first;
          all.push_back(block);
        }
      }
    }
    return all;
  }

  [[nodiscard]] Array product(const Array& a, const Array& b) const { return matmul(a, b, how_.accumulate, wide_); }

  [[nodiscard]] Array scores(const Block& block) const {
    Array all = product(slice(q_, block.of_queries()), matrix_transpose(slice(k_, block.of_keys()))) * scale_;
    if (skips()) return where(slice(is_past(), {block.queries, block.keys}), all, -layers::infinity);
    if (!mask_) return all;
    const Array mask = slice(*mask_, block.of_scores());
    return mask.dtype() == DType::boolean ? where(mask, all, -layers::infinity) : all + astype(mask, wide_);
  }

  /// The weights over their sums, and the gradient of the scores.
  [[nodiscard]] std::pair<Array, Array> derivatives(const Block& block, const layers::QueryRows& rows) const {
    const auto own = [&](const Array& array) { return slice(array, block.of_queries()); };
    const Array weights = astype(exp(scores(block) - own(rows.peak)) * own(rows.inverse_total), q_.dtype());
    eval(weights);
    Array slopes = product(own(rows.gradient), matrix_transpose(slice(v_, block.of_keys())));
    if (kept_) slopes = where(slice(*kept_, block.of_scores()), slopes * keeping_scale(), 0);
    slopes = astype(astype(weights, wide_) * (slopes - own(rows.effect)), q_.dtype());
    return {weights, eval(slopes)};
  }

  [[nodiscard]] Array scaled(const Array& products, const Operand& factor) const {
    return eval(astype(products * factor, q_.dtype()));
  }
  [[nodiscard]] Array over_total(const Array& products, const Array& total) const {
    return scaled(products, where(total == 0, 0, keeping_scale() / total));
  }
  /// Heads that share keys add their products exactly.
  [[nodiscard]] Array over_sharers(const Array& products, double scale) const {
    return scaled(shape_[2] == 1 ? products : sum(products, 2, true), scale);
  }

  [[nodiscard]] layers::FusedAttention fused() const { return {q_, k_, v_, mask_, how_, scale_, keeping_scale()}; }

  const Attending& how_;
  Shape shape_;
  Array q_;
  Array k_;
  Array v_;
  DType wide_;
  double scale_;
  std::optional<Array> mask_;
  std::optional<Array> kept_;
  /// The first key that each sample sees, and from there the first that each query sees.
  std::optional<Array> origins_;
  std::optional<Array> own_origins_;
};

}  // namespace

Attended attention(const Array& query, const Array& key, const Array& value, const Attending& attending) {
  const auto [output, statistics] = Attention("attention", query, key, value, attending).forward();
  const Shape queries = layers::part_of(query.shape(), 0, 1);
  return {reshape(output, layers::joined(queries, {value.shape().back()})),
          reshape(statistics, layers::joined({2}, queries))};
}

AttentionGradients attention_gradients(const Array& gradient, const Array& query, const Array& key, const Array& value,
                                       const Attended& attended, const Attending& attending, bool wants_mask) {
  constexpr std::string_view caller = "attention_gradients";
  if (wants_mask && !attending.mask) throw ValueError("attention_gradients: there is no mask");
  const Attention layer(caller, query, key, value, attending);
  const Shape queries = layers::part_of(query.shape(), 0, 1);
  layers::check_alike(caller, gradient, query);
  layers::check_fits(caller, "output", attended.output, layers::joined(queries, {value.shape().back()}));
  layers::check_fits(caller, "gradient", gradient, attended.output.shape());
  layers::check_fits(caller, "statistics", attended.statistics, layers::joined({2}, queries));
  const auto statistic = [&](std::int64_t which) {
    return layer.in_heads(slice(attended.statistics, {which, Ellipsis{}, NewAxis{}}));
  };
  const AttentionGradients all =
      layer.backward(layer.in_heads(gradient), layer.in_heads(attended.output), statistic(0), statistic(1), wants_mask);
  const Shape scores = layers::joined(queries, {key.shape()[key.ndim() - 2]});
  return {reshape(all.query, query.shape()), reshape(all.key, key.shape()), reshape(all.value, value.shape()),
          all.mask ? std::optional(reshape(*all.mask, scores)) : std::nullopt};
}

IB_FUNCTIONS(attention, "layers") {
  using Mask = const std::optional<Array>&;
  rows.add(
      [](const Array& query, const Array& key, const Array& value, Mask mask, bool is_causal,
         std::optional<double> scale, double dropout, std::optional<Key> dropout_key, Accumulate rule) {
        return attention(query, key, value, {mask, is_causal, scale, dropout, dropout_key, rule}).output;
      },
      "nn.attention(query, key, value, mask=None, *, is_causal=False, scale=None, dropout=0, dropout_key=None, "
      "accumulate='sm90')",
      "`softmax(query @ key.mT * scale + mask) @ value`, in memory that is linear in the sequence. Each is (..., "
      "heads, "
      "length, width), and keys and values may have fewer heads. A boolean mask says which keys are seen.",
      "causal: w.T[:300], w.T[:300], w.T[:300], is_causal=True, dropout=0.25, dropout_key=key; "
      "masked: astype(w.T[:8], bfloat16), astype(w.T, bfloat16), astype(w.T, bfloat16), mask[:1]; "
      "window: astype(w.T[:8], float16), astype(w.T, float16), astype(w.T, float16), arange(n) >= arange(8)[:, None] * "
      "37");
  rows.add(
      [](const Array& gradient, const Array& query, const Array& key, const Array& value, Mask mask, bool is_causal,
         std::optional<double> scale, double dropout, std::optional<Key> dropout_key, Accumulate rule) {
        const Attending how{mask, is_causal, scale, dropout, dropout_key, rule};
        const AttentionGradients all =
            attention_gradients(gradient, query, key, value, attention(query, key, value, how), how);
        return std::vector{all.query, all.key, all.value};
      },
      "nn.attention_gradients(gradient, query, key, value, mask=None, *, is_causal=False, scale=None, dropout=0, "
      "dropout_key=None, accumulate='sm90') -> AttentionGradients(query, key, value)",
      "The gradients of `attention`.", "causal: w.T[:300, ::-1], w.T[:300], w.T[:300], w.T[:300], is_causal=True");
}

}  // namespace isobit
