#include <utility>

#include "core/evaluate.hpp"
#include "core/item_kernel.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "ops/reduce/reduced_lines.hpp"
#include "ops/reduce/sum_types.hpp"

namespace isobit {

namespace items {
#include "ops/reduce/kernels/multiply_runs.h"
}  // namespace items
IB_ITEM_KERNEL(multiply_runs, IbMultiplyRunsArgs, "ops/reduce")

namespace {

/// As in ops/reduce/kernels/multiply_runs.h.
constexpr std::int64_t run_length = 16;

}  // namespace

Array prod(const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("prod", array.shape(), axes, keepdims);
  const Device& device = array.device();
  const DType working = working_type(array.dtype());
  const DType result_type = sum_type(array.dtype());
  if (array.size() == 0) return ones(reduced.result_shape(), result_type, device);

  const ReducedLines arranged(array, reduced);
  const Array lines = arranged.of(astype(array, working));
  Shape shape = lines.shape();
  DenseData factors = dense_data(lines);
  std::int64_t errors = 0;
  // At least once, so that a lone NaN becomes the canonical one.
  do {
    const std::int64_t length = std::exchange(shape[1], ceil_div(shape[1], run_length));
    const std::int64_t count = element_count(shape);
    const std::int64_t earlier_errors = std::exchange(errors, is_float(working) && shape[1] > 1 ? count : 0);
    const BufferPtr products = allocate_for(device, {count + errors}, working);
    // Products that wrap have the same bits whether signed or not.
    items::multiply_runs(device,
                         {.dtype = is_float(working) ? working : DType::u64,
                          .count = count,
                          .cost = std::min(length, run_length),
                          .buffers = {products, factors.buffer},
                          .bytes = static_cast<double>(shape[0] * (length + shape[1]) * shape[2] * item_size(working))},
                         {.offset = factors.offset,
                          .length = length,
                          .width = shape[2],
                          .in_errors = earlier_errors,
                          .out_errors = errors});
    factors = {products};
  } while (shape[1] > 1);
  return astype(arranged.as_result(make_dense(device, working, shape, factors.buffer)), result_type);
}

IB_FUNCTIONS(product, "reductions") {
  rows.add(prod, "prod(a, axis=None, dtype=None, out=None, keepdims=False)",
           "The product, by neighbouring pairs in row-major order, in twice the precision. Integers and booleans "
           "multiply in 64 bits, and wrap.",
           "float32_columns: w, 0; float64_rows: 1 + astype(w, float64) / 3000, 1; int64_rows: i | 1")
      .method();
}

}  // namespace isobit
