#include "ops/matmul/window_product.hpp"

#include <algorithm>

#include "base/dtype_traits.hpp"
#include "core/evaluate.hpp"
#include "ops/matmul/matrix_kernel.hpp"
#include "ops/matmul/operands.hpp"
#include "ops/matmul/tensor_cores.hpp"

namespace isobit {
namespace {

using matrix_words::IbWindows;

std::int64_t window_elements(const IbWindows& windows) {
  return windows.axis[0].taps * windows.axis[1].taps * windows.tap_elements;
}

/// The job has the strides of a matrix of windows, had that been copied out.
ProductJob window_job(const Array& a, const Array& pictures, const IbWindows& windows, std::int64_t items,
                      Accumulate accumulate) {
  MatrixOperands operands = locate_matrices({items}, a, std::nullopt);
  const Shape& shape = pictures.shape();
  return {.dtype = DType::f32,
          .a_type = a.dtype(),
          .b_type = a.dtype(),
          .result_type = a.dtype(),
          .accumulate = accumulate,
          .args = operands.args,
          .a = std::move(operands.a),
          .b = dense_buffer(pictures),
          .out = nullptr,
          .windows = ProductJob::Windows{windows, {shape[3], shape[2], shape[1], shape[0]}}};
}

}  // namespace

bool can_gather_windows(const Device& device, DType dtype, const Shape& pictures, const IbWindows& windows,
                        Accumulate accumulate) {
  // Some drivers describe less than 128 KiB wrongly.
  const std::int64_t elements = element_count(pictures);
  const double count = as_double(pictures[0]) * as_double(windows.axis[0].outputs) * as_double(windows.axis[1].outputs);
  if (!is_half(dtype) || pictures[3] % 16 != 0 || elements < 1 << 16 || elements >> 30 != 0 || count >= 0x1p30) {
    return false;
  }
  for (int k = 0; k < 2; ++k) {
    // The engine keeps each of these in a byte, or less.
    const auto& [taps, stride, dilation, before, outputs] = windows.axis[k];
    const std::int64_t beyond = (outputs - 1) * stride - before - (pictures[2 - k] - 1);
    if (std::max(std::abs(before), std::abs(beyond)) > 127 || (taps - 1) * dilation > 255 || stride > 8) return false;
  }
  // Zeros between the taps change no total, but would move the pieces.
  if (window_elements(windows) > (pictures[3] == windows.tap_elements ? 1 << 30 : IB_PIECE_STEPS)) return false;
  return gpu::ask(device, [&](const gpu::Pipeline& pipeline) {
    return pipeline.group_size(1024) == 1024 && gpu::warpgroups_follow(pipeline, dtype, accumulate);
  });
}

Array times_each_window(const Array& a, const Array& pictures, const IbWindows& windows, std::int64_t items,
                        Accumulate accumulate) {
  ProductJob job = window_job(a, pictures, windows, items, accumulate);
  matrix_words::IbMatrixArgs& args = job.args;
  args.columns = pictures.shape()[0] / items * windows.axis[0].outputs * windows.axis[1].outputs;
  args.b = {.offset = 0, .row = 1, .column = args.inner, .batch = {args.inner * args.columns}};
  const Shape shape{items, args.rows, args.columns};
  return result_of(std::move(job), a.device(), shape, a.dtype());
}

Array times_all_windows(const Array& a, const Array& pictures, const IbWindows& windows, Accumulate accumulate) {
  ProductJob job = window_job(a, pictures, windows, 1, accumulate);
  matrix_words::IbMatrixArgs& args = job.args;
  args.columns = window_elements(windows);
  args.b = {.offset = 0, .row = args.columns, .column = 1, .batch = {}};
  const Shape shape{args.rows, args.columns};
  return result_of(std::move(job), a.device(), shape, a.dtype());
}

}  // namespace isobit
