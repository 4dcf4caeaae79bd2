// What needs only some of a line's ranks.

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "base/dtype_traits.hpp"
#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "isobit/math.hpp"
#include "isobit/sorting.hpp"
#include "isobit/statistics.hpp"
#include "ops/reduce/reduced_lines.hpp"
#include "ops/sort/job.hpp"

namespace isobit {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Beyond so many selections, one sort is sooner done.
constexpr std::int64_t most_selections = 3;

/// The first ranks of the order that the element of `pivot_rank` gives.
Array split(const Array& array, std::size_t axis, std::int64_t pivot_rank, Ranks ranks) {
  const BufferPtr pivots = dense_buffer(ranked(array, axis, {pivot_rank, 1}));
  ranks.pivots = pivots.get();
  return ranked(array, axis, ranks);
}

Array top_positions(const Array& array, std::size_t axis, std::int64_t count, bool largest);

/// Rising positions along the middle axis, among which are the top `count`. A chunk holds none of those if so many
/// others have an element that comes before its own first.
Array in_top_chunks(const Array& lines, std::int64_t chunk, std::int64_t count, bool largest) {
  const Device& device = lines.device();
  const auto [outer, length, inner] = std::array{lines.shape()[0], lines.shape()[1], lines.shape()[2]};
  const std::int64_t whole = length / chunk * chunk;
  const Array chunks = reshape(slice_along(lines, 1, {.stop = whole}), {outer, whole / chunk, chunk, inner});
  const Array chosen = sort(top_positions(largest ? max(chunks, 2) : nanmin(chunks, 2), 1, count, largest), 1);
  const Array positions =
      reshape(expand_dims(chosen, {2}) * chunk + make_positions(device, {chunk, 1}), {outer, count * chunk, inner});
  if (whole == length) return eval(positions);
  const Array rest = make_positions(device, {length - whole, 1}) + whole;
  return concatenate({positions, broadcast_to(rest, {outer, length - whole, inner})}, 1);
}

Array top_positions(const Array& array, std::size_t axis, std::int64_t count, bool largest) {
  const Lines parts(array.shape(), axis);
  const auto top_by_sorting = [&](const Array& values) {
    return eval(slice_along(argsort(values, static_cast<int>(axis), largest), axis, {.stop = count}));
  };
  if (array.size() == 0 || count == 0 || parts.length <= 4 * count + 32) return top_by_sorting(array);
  if (parts.length < 256 * count || array.size() < 1 << 14) {
    const Array positions = split(array, axis, largest ? parts.length - count : count - 1,
                                  {.first = 0, .count = count, .gives_positions = true, .greater_first = largest});
    return eval(gather_along(positions, axis, top_by_sorting(gather_along(array, axis, positions))));
  }
  const Array lines = eval(reshape(array, {parts.outer, parts.length, parts.inner}));
  // Near the root, where the chunks are as many as the elements of the top ones.
  const std::int64_t chunk = std::int64_t{1} << std::bit_width(static_cast<std::uint64_t>(parts.length / count)) / 2;
  const Array positions = in_top_chunks(lines, chunk, count, largest);
  Shape shape = array.shape();
  shape[axis] = count;
  return reshape(gather_along(positions, 1, top_positions(gather_along(lines, 1, positions), 1, count, largest)),
                 shape);
}

Array has_nan(const Array& lines) { return isnan(max(lines, 1)); }

/// From the nearer end, so that each end is met exactly. Where the distance is not finite, their weights decide.
Array between(const Array& low, const Array& high, double share) {
  if (share == 0) return low;
  const Array distance = high - low;
  return where(isfinite(distance), share < 0.5 ? low + distance * share : high - distance * (1 - share),
               low * (1 - share) + high * share);
}

}  // namespace

Array median(const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("median", array.shape(), axes, keepdims);
  if (array.size() == 0) return full(reduced.result_shape(), not_a_number, float_type(array.dtype()), array.device());
  const ReducedLines arranged(array, reduced);
  const Array lines = eval(arranged.of(array));
  const std::int64_t length = lines.shape()[1];
  const Array middle = mean(ranked(lines, 1, {(length - 1) / 2, 2 - length % 2}), 1);
  return arranged.as_result(is_float(array.dtype()) ? where(has_nan(lines), not_a_number, middle) : middle);
}

Array quantile(const Array& array, const std::vector<double>& shares, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("quantile", array.shape(), axes, keepdims);
  for (const double share : shares) {
    if (!(share >= 0 && share <= 1)) throw ValueError(fmt::format("quantile: q must be from 0 to 1, but is {}", share));
  }
  const DType dtype = float_type(array.dtype());
  Shape shape = reduced.result_shape();
  shape.insert(shape.begin(), std::ssize(shares));
  if (array.size() == 0 || shares.empty()) return full(shape, not_a_number, dtype, array.device());

  const ReducedLines arranged(array, reduced);
  const Array lines = eval(arranged.of(array));
  const std::int64_t length = lines.shape()[1];
  const bool sorts = std::ssize(shares) > most_selections;
  const Array source = sorts ? sort(lines, 1) : lines;
  std::vector<Array> results;
  for (const double share : shares) {
    const double place = share * static_cast<double>(length - 1);
    const auto rank = static_cast<std::int64_t>(place);
    const double rest = place - static_cast<double>(rank);
    const std::int64_t count = rest > 0 ? 2 : 1;
    const Array ends =
        astype(sorts ? slice_along(source, 1, {.start = rank, .stop = rank + count}) : ranked(source, 1, {rank, count}),
               working_float_type(dtype));
    results.push_back(arranged.as_result(between(slice(ends, {Slice{}, 0}), slice(ends, {Slice{}, -1}), rest)));
  }
  const Array all = astype(stack(results), dtype);
  return is_float(array.dtype()) ? where(arranged.as_result(has_nan(lines)), not_a_number, all) : all;
}

Array quantile(const Array& array, double share, const Axes& axes, bool keepdims) {
  return slice(quantile(array, std::vector{share}, axes, keepdims), {0});
}

Array partition(const Array& array, const Shape& ranks, std::optional<int> axis) {
  const AlongAxis input("partition", array, axis);
  const std::int64_t length = input.array.shape()[input.axis];
  for (const std::int64_t rank : ranks) {
    if (rank < -length || rank >= length) {
      throw IndexError(fmt::format("partition: kth is {}, but the axis has {} elements", rank, length));
    }
  }
  if (array.size() == 0 || ranks.empty()) return input.array;
  if (ranks.size() > 1) return sort(array, axis);
  return split(eval(input.array), input.axis, (ranks[0] + length) % length, {0, length});
}

Top topk(const Array& array, std::int64_t count, int axis, bool largest) {
  const AlongAxis input("topk", array, axis);
  const std::int64_t length = array.shape()[input.axis];
  if (count < 0 || count > length) {
    throw ValueError(fmt::format("topk: k must be from 0 to the axis's {} elements, but is {}", length, count));
  }
  const Array stored = eval(array);
  const Array positions = top_positions(stored, input.axis, count, largest);
  return {gather_along(stored, input.axis, positions), positions};
}

IB_FUNCTIONS(selection, "sorting") {
  rows.add(median, "median(a, axis=None, *, keepdims=False)",
           "The `mean` of the middle element or the middle two. NaN if any element is NaN, or if there are none.",
           "float32: a, 0");
  const auto of_any_shares = [](const Array& a, const Operand& q, const Axes& axes, bool keepdims) {
    const Array shares = q.array() != nullptr ? astype(q.array()->to(Device::cpu()), DType::f64)
                                              : full({}, *q.scalar(), DType::f64, Device::cpu());
    const Array all = quantile(a, shares.to_vector<double>(), axes, keepdims);
    Shape shape = shares.shape();
    shape.insert(shape.end(), all.shape().begin() + 1, all.shape().end());
    return reshape(all, shape);
  };
  rows.add(
      of_any_shares, "quantile(a, q, axis=None, *, keepdims=False)",
      "The value at share `q` of the way through the sorted elements, linear between two of them. The axes of `q` come "
      "first. NaN as for `median`.",
      "float32: w, 0.3, 1; several: a, [0, 0.125, 0.5, 0.75, 1]");
  rows.add(partition, "partition(a, kth, axis=-1)",
           "Puts the elements that are less than that of rank `kth` first, then those equal to it, and then the "
           "greater, each "
           "in the order that they had. With several ranks it sorts.",
           "float32: a, 3");
  rows.add(topk, "topk(a, k, /, axis=-1, *, largest=True) -> Top(values, indices)",
           "The first `k` elements of `sort` and `argsort`, descending if `largest`, without sorting the rest.",
           "float32: a, 3; smallest: a.ravel(), 2, largest=False");
}

}  // namespace isobit
