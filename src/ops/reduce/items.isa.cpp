#include <type_traits>

#include "runtime/cpu/item_loops.hpp"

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

/// Does what `ib_multiply_runs` does for a batch of items, a level of the tree at a time, so that the loops vectorise.
/// The levels that would only multiply by 1 are left out.
template <class T, auto Error, auto Corrected>
class RunMultiplier {
 public:
  static void run(i64 first, i64 end, void* const* buffers, const void* arguments) {
    RunMultiplier multiplier(static_cast<const IbMultiplyRunsArgs*>(arguments), buffers);
    while (first < end) first += multiplier.take_batch(first, static_cast<int>(least(end - first, batch)));
  }

 private:
  static constexpr int batch = 256 / sizeof(T);
  static constexpr bool has_errors = std::is_floating_point_v<T>;
  alignas(64) static constexpr T zeros[16 * batch]{};

  /// The factors of a level and their errors.
  struct Level {
    const T* values;
    const T* errors;
  };

  RunMultiplier(const IbMultiplyRunsArgs* args, void* const* buffers)
      : args_(*args), out_(static_cast<T*>(buffers[0])), in_(static_cast<const T*>(buffers[1]) + args->offset) {
    while (span_ < args_.length && span_ < 16) span_ *= 2;
  }

  IB_FN i64 least(i64 a, i64 b) { return a < b ? a : b; }

  int take_batch(i64 item, int count) {
    const i64 row = ib_quotient(item, args_.width);
    const i64 outer = ib_quotient(row, runs_);
    const i64 column = item - row * args_.width;
    const i64 first = (row - outer * runs_) * 16;
    const T* from = in_ + (outer * args_.length + first) * args_.width + column;
    Level level{};
    if (args_.width >= 8) {
      count = static_cast<int>(least(count, args_.width - column));
      level = multiply_rows(from, least(args_.length - first, 16), count);
    } else {
      level = multiply_neighbours(from, first, column, count);
    }
    T* __restrict values = out_ + item;
    T* __restrict errors = args_.out_errors != 0 ? values + args_.out_errors : spare_[0][1];
    IB_INDEPENDENT_ITERATIONS
    for (int k = 0; k < count; ++k) {
      const auto product = Corrected(level.values[k], level.errors[k]);
      values[k] = product.value;
      errors[k] = product.error;
    }
    return count;
  }

  template <int Stride>
  static void multiply(T* __restrict values, T* __restrict errors, Level a, Level b, int count) {
    IB_INDEPENDENT_ITERATIONS
    for (i64 k = 0; k < count; ++k) {
      const i64 at = Stride * k;
      const T x = a.values[at];
      const T y = Stride == 1 ? b.values[at] : a.values[at + 1];
      values[k] = x * y;
      errors[k] = has_errors ? Error(x, a.errors[at], y, Stride == 1 ? b.errors[at] : a.errors[at + 1]) : 0;
    }
  }

  /// For items that lie side by side. A row with no partner passes up unchanged.
  Level multiply_rows(const T* from, i64 rows, int count) {
    Level level[16];
    for (int k = 0; k < rows; ++k) {
      const T* values = from + k * args_.width;
      level[k] = {values, args_.in_errors != 0 ? values + args_.in_errors : zeros};
    }
    for (int used = 0; rows > 1; rows = (rows + 1) / 2) {
      for (int k = 0; 2 * k < rows; ++k) {
        const Level even = level[2 * k];
        if (2 * k + 1 < rows) {
          T* const values = spare_[1][0] + used * batch;
          T* const errors = spare_[1][1] + used++ * batch;
          multiply<1>(values, errors, even, level[2 * k + 1], count);
          level[k] = {values, errors};
        } else {
          level[k] = even;
        }
      }
    }
    return level[0];
  }

  /// Lays the runs of `count` items one after another, each filled up to `span_` elements.
  const T* line_up(T* __restrict to, const T* from, i64 first, i64 column, int count, T filler) const {
    const i64 width = args_.width;
    const i64 length = args_.length;
    const int span = span_;
    if (width == 1 && (length % span == 0 || first + 16 * count <= length)) return from;
    for (int k = 0; k < count * span; ++k) to[k] = filler;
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

  Level multiply_neighbours(const T* from, i64 first, i64 column, int count) {
    Level level{line_up(spare_[0][0], from, first, column, count, 1), zeros};
    if (args_.in_errors != 0) level.errors = line_up(spare_[0][1], from + args_.in_errors, first, column, count, 0);
    int used = 0;
    for (int products = count * span_ / 2; products >= count; used += products, products /= 2) {
      multiply<2>(spare_[1][0] + used, spare_[1][1] + used, level, level, products);
      level = {spare_[1][0] + used, spare_[1][1] + used};
    }
    return level;
  }

  IbMultiplyRunsArgs args_;
  T* out_;
  const T* in_;
  i64 runs_ = (args_.length + 15) / 16;
  int span_ = 2;
  /// For the factors and then for all products, each as values and errors.
  alignas(64) T spare_[2][2][16 * batch + 16];
};

}  // namespace

extern constexpr ItemLoops multiply_runs_items = [] {
  ItemLoops loops{.buffers = 2, .of = {}};
#define IB_MULTIPLIER(unused, type, dtype) \
  loops.of[static_cast<int>(DType::dtype)] = RunMultiplier<type, ib_product_error_##type, ib_corrected_##type>::run;
  IB_MULTIPLIER(, u64, u64) IB_FOR_floats(IB_MULTIPLIER, );
  return loops;
}();

}  // namespace isobit::cpu::IB_ISA
