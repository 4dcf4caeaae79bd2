#include <type_traits>

#include "runtime/cpu/item_loops.hpp"
#include "runtime/cpu/vectors.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "ops/reduce/kernels/multiply_runs.h"
#define IB_T u64
#include "ops/reduce/kernels/multiply_runs.h"
#undef IB_T
#define IB_T f32
#include "ops/reduce/kernels/multiply_runs.h"
#undef IB_T
#define IB_T f64
#include "ops/reduce/kernels/multiply_runs.h"
#undef IB_T
// clang-format on

namespace {

/// A vector whose 16-byte pieces lie `stride` elements apart.
template <class T>
IB_FN VectorOf<T> load_pieces(const T* from, [[maybe_unused]] int stride) {
#if defined(__AVX2__)
  const auto pair = [&](int k) __attribute__((always_inline)) {
    return _mm256_loadu2_m128(reinterpret_cast<const f32*>(from + (k + 1) * stride),
                              reinterpret_cast<const f32*>(from + k * stride));
  };
#if defined(__AVX512F__)
  return VectorOf<T>(_mm512_insertf32x8(_mm512_castps256_ps512(pair(0)), pair(2), 1));
#else
  return VectorOf<T>(pair(0));
#endif
#else
  return load_vector<VectorOf<T>>(from);
#endif
}

/// In each 16-byte piece, every other element of a's and then of b's, from `First` on. No element leaves its piece,
/// which some processors do slowly.
template <class T, int First>
IB_FN VectorOf<T> every_other(VectorOf<T> a, VectorOf<T> b) {
  constexpr int piece = 16 / sizeof(T);
  return [&]<int... K>(std::integer_sequence<int, K...>) __attribute__((always_inline)) {
    return pick_lanes<T, (K - K % piece + 2 * K % piece + First + (2 * (K % piece) < piece ? 0 : lanes_of<T>))...>(a,
                                                                                                                   b);
  }(std::make_integer_sequence<int, lanes_of<T>>());
}

/// Does what `ib_multiply_runs` does for a vector of items at a time, without the levels that would only multiply by 1.
template <class T, auto Corrected>
class RunMultiplier {
 public:
  static void run(i64 first, i64 end, void* const* buffers, const void* arguments) {
    RunMultiplier multiplier(static_cast<const IbMultiplyRunsArgs*>(arguments), buffers);
    while (first < end) first += multiplier.take_batch(first, static_cast<int>(least(end - first, batch)));
  }

 private:
  using Vector = VectorOf<T>;
  static constexpr int lanes = lanes_of<T>;
  static constexpr int batch = 1024 / sizeof(T);

  struct Products {
    Vector values;
    Vector errors;
  };

  /// Where a batch finds each factor of its first item. Without `Along`, the next item's lie beside them.
  struct Factors {
    const T* values[16];
    const T* errors[16];
  };

  RunMultiplier(const IbMultiplyRunsArgs* args, void* const* buffers)
      : args_(*args), out_(static_cast<T*>(buffers[0])), in_(static_cast<const T*>(buffers[1]) + args->offset) {
    while (span_ < args_.length && span_ < 16) span_ *= 2;
    for (int k = 0; k < batch; ++k) fillers_[0][k] = 1;
    for (int k = 0; k < batch; ++k) fillers_[1][k] = 0;
  }

  IB_FN i64 least(i64 a, i64 b) { return a < b ? a : b; }

  /// Of the `Count` factors from `First` on, of the items from `item` on.
  template <bool Along, bool HasErrors, int Span, int First = 0, int Count = Span>
  IB_FN Products tree(const Factors& from, int item) {
    if constexpr (Count == 1) {
      constexpr int piece = 16 / sizeof(T);
      const auto load = [&](const T* const* rows) __attribute__((always_inline)) {
        return Along ? load_pieces(rows[0] + item * Span + First * piece, Span * piece)
                     : load_vector<Vector>(rows[First] + item);
      };
      return {load(from.values), HasErrors ? load(from.errors) : Vector{}};
    } else {
      Products a = tree<Along, HasErrors, Span, First, Count / 2>(from, item);
      Products b = tree<Along, HasErrors, Span, First + Count / 2, Count / 2>(from, item);
      if constexpr (Along) {
        const Products odd{every_other<T, 1>(a.values, b.values), every_other<T, 1>(a.errors, b.errors)};
        a = {every_other<T, 0>(a.values, b.values), every_other<T, 0>(a.errors, b.errors)};
        b = odd;
      }
      const Vector values = a.values * b.values;
      if constexpr (!std::is_floating_point_v<T>) return {values, Vector{}};
      const Vector own = vector_fma(a.values, b.values, -values);
      if constexpr (Count == 2 && !HasErrors) return {values, own};
      return {values, vector_fma(a.values, b.errors, vector_fma(b.values, a.errors, own))};
    }
  }

  template <bool Along, bool HasErrors, int Span = 2>
  void multiply(const Factors& from, int count) {
    if constexpr (Span < 16) {
      if (span_ > Span) return multiply<Along, HasErrors, 2 * Span>(from, count);
    }
    for (int item = 0; item < count; item += lanes) {
      const Products products = tree<Along, HasErrors, Span>(from, item);
      store_vector(products_[0] + item, products.values);
      store_vector(products_[1] + item, products.errors);
    }
  }

  int take_batch(i64 item, int count) {
    const i64 row = ib_quotient(item, args_.width);
    const i64 outer = ib_quotient(row, runs_);
    const i64 column = item - row * args_.width;
    const i64 first = (row - outer * runs_) * 16;
    const T* start = in_ + (outer * args_.length + first) * args_.width + column;
    const bool has_errors = args_.in_errors != 0;
    if (args_.width >= 2 * lanes) count = static_cast<int>(least(count, args_.width - column));
    if (count > lanes) count -= count % lanes;
    Factors from{};
    if (args_.width >= 2 * lanes && count >= lanes) {
      for (int k = 0; k < span_; ++k) {
        const bool exists = first + k < args_.length;
        from.values[k] = exists ? start + k * args_.width : fillers_[0];
        from.errors[k] = exists ? from.values[k] + args_.in_errors : fillers_[1];
      }
      has_errors ? multiply<false, true>(from, count) : multiply<false, false>(from, count);
    } else {
      // A long line's whole runs need no copy.
      const i64 whole = (args_.length - first) / 16 / lanes * lanes;
      if (args_.width == 1 && whole >= 2 * lanes && args_.length % 16 != 0)
        count = static_cast<int>(least(count, whole));
      if (args_.width == 1 && runs_ > 4 * lanes && whole == 0)
        count = static_cast<int>(least(count, runs_ - first / 16));
      from.values[0] = line_up(lined_up_[0], start, first, column, count, 1);
      if (has_errors) from.errors[0] = line_up(lined_up_[1], start + args_.in_errors, first, column, count, 0);
      has_errors ? multiply<true, true>(from, count) : multiply<true, false>(from, count);
    }
    T* __restrict values = out_ + item;
    T* __restrict errors = args_.out_errors != 0 ? values + args_.out_errors : lined_up_[1];
    IB_INDEPENDENT_ITERATIONS
    for (int k = 0; k < count; ++k) {
      const auto product = Corrected(products_[0][k], products_[1][k]);
      values[k] = product.value;
      errors[k] = product.error;
    }
    return count;
  }

  /// Lays the runs of `count` items one after another, each filled up to `span_` elements.
  const T* line_up(T* __restrict to, const T* from, i64 first, i64 column, int count, T filler) const {
    const i64 width = args_.width;
    const i64 length = args_.length;
    const int span = span_;
    if (width == 1 && count >= lanes && (length % span == 0 || first + 16 * count <= length)) return from;
    for (int k = 0; k < (count < lanes ? lanes : count) * span; ++k) to[k] = filler;
    for (int item = 0; item < count;) {
      // Along a line, its runs follow each other.
      const i64 taken = least(length - first, width == 1 ? 16 * (count - item) : 16);
      if (width == 1 && taken >= 16) {
        __builtin_memcpy(to + item * span, from, taken * sizeof(T));
      } else {
        for (i64 k = 0; k < taken; ++k) to[item * span + k] = from[k * width];
      }
      item += static_cast<int>((taken + 15) / 16);
      ++from;
      if (++column < width) continue;
      column = 0;
      from += (taken - 1) * width;
      first = first + taken < length ? first + taken : 0;
    }
    return to;
  }

  IbMultiplyRunsArgs args_;
  T* out_;
  const T* in_;
  i64 runs_ = (args_.length + 15) / 16;
  int span_ = 2;
  // Each of these holds values and then errors.
  alignas(64) T fillers_[2][batch];
  alignas(64) T products_[2][batch];
  alignas(64) T lined_up_[2][16 * batch];
};

}  // namespace

extern constexpr ItemLoops multiply_runs_items = [] {
  ItemLoops loops{.buffers = 2, .of = {}};
#define IB_MULTIPLIER(unused, type, dtype) \
  loops.of[static_cast<int>(DType::dtype)] = RunMultiplier<type, ib_corrected_##type>::run;
  IB_MULTIPLIER(, u64, u64) IB_FOR_floats(IB_MULTIPLIER, );
  return loops;
}();

}  // namespace isobit::cpu::IB_ISA
