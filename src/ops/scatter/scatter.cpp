#include "ops/scatter/scatter.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <utility>

#include "core/evaluate.hpp"
#include "core/fusion.hpp"
#include "core/rows.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/reductions.hpp"
#include "isobit/scatter.hpp"
#include "isobit/views.hpp"
#include "ops/index/index_checks.hpp"
#include "ops/reduce/sum_types.hpp"
#include "ops/scatter/job.hpp"

namespace isobit {
namespace {

void check_arguments(const Array& values, const Array& index, std::int64_t size) {
  check_same_device("scatter_add", values, index);
  check_index_type("scatter_add", index);
  if (index.ndim() != 1) {
    throw ShapeError(
        fmt::format("scatter_add: the index must be a vector, but its shape is {}", shape_text(index.shape())));
  }
  if (values.ndim() > 0 && values.shape()[0] != index.size()) {
    throw ShapeError(fmt::format("scatter_add: values of shape {} need {} indices, not {}", shape_text(values.shape()),
                                 values.shape()[0], index.size()));
  }
  if (size < 0) throw ValueError(fmt::format("scatter_add: the size must not be negative, but is {}", size));
}

/// As i64, counted from the start. An unsigned index from 2^63 on turns negative, and so stays out of range.
Array from_start(const Array& index, std::int64_t size) {
  const Array wide = astype(index, DType::i64);
  return is_signed_integer(index.dtype()) ? where(wide < 0, wide + size, wide) : wide;
}

Array is_outside(const Array& rows, std::int64_t size) { return (rows < 0) | (rows >= size); }

[[noreturn]] void report_first_outside(const Array& index, std::int64_t size) {
  const auto position = argmax(is_outside(from_start(index, size), size)).item<std::int64_t>();
  throw_index_out_of_range("scatter_add", index, position, size);
}

/// The element of the result that each value goes to, or a number out of range.
Array element_targets(const Array& rows, const Shape& shape) {
  if (shape.size() == 1) return rows;
  Shape column(shape.size(), 1);
  column[0] = rows.size();
  const Array row = reshape(rows, column);
  const Shape row_shape(shape.begin() + 1, shape.end());
  // The product could wrap a row that is out of range back into it.
  return where(is_outside(row, shape[0]), -1,
               row * element_count(row_shape) + make_positions(rows.device(), row_shape));
}

std::optional<ScatteredRows> as_whole_rows(const Array& values, const Array& rows, std::int64_t size) {
  // A shorter row does not repay its calls.
  const std::int64_t width = values.size() / rows.size();
  if (width < (values.device().kind() == DeviceKind::cpu ? 16 : 4) || !is_float(values.dtype())) return std::nullopt;
  if (!ScatteredRows::fit(rows.size(), size, Tuning{})) return std::nullopt;
  const Array terms = astype(values, working_type(values.dtype()));
  Pass pass = fuse({&terms, 1}, values.shape(), Outputs::reduced);
  pass.layout = collapse(pass.layout, false);
  return ScatteredRows{std::move(pass), dense_buffer(rows), width};
}

}  // namespace

Work ScatterJob::work() const {
  const int search = edges ? static_cast<int>(std::bit_width(static_cast<std::uint64_t>(bins))) : 0;
  return pass_work(edges ? "histogram" : "scatter_add", pass, pass.program.output_type(0), static_cast<double>(bins),
                   1 + search);
}

std::optional<Array> sum_into_bins(const Array& values, const Array& targets, const Shape& shape, BufferPtr edges,
                                   const ScatteredRows* rows, BinNumbers numbers) {
  const Device& device = values.device();
  const DType dtype = working_type(values.dtype());
  const std::array roots{astype(values, dtype), targets};
  Pass pass = fuse(roots, values.shape(), Outputs::reduced);
  rearrange(pass.layout, memory_order(pass.layout), pass.layout.rank, false);
  BufferPtr sums = allocate_for(device, shape, dtype);
  const BufferPtr fault = allocate_for(device, {}, DType::i64);
  const bool is_checked = !edges && numbers != BinNumbers::in_range;
  ScatterJob job{.pass = pass,
                 .output = *sums,
                 .fault = *fault,
                 .bins = element_count(shape),
                 .to_odd = is_half(values.dtype()),
                 .edges = std::move(edges),
                 .rows = rows,
                 .wraps = numbers == BinNumbers::wrapping,
                 .may_give_up = is_checked && device.kind() != DeviceKind::cpu};
  device.backend().queue(job);
  while (is_checked && marks_fault(device, *fault, DType::i64)) {
    if (!std::exchange(job.may_give_up, false)) return std::nullopt;
    device.backend().queue(job);
  }
  return astype(make_dense(device, dtype, shape, std::move(sums)), sum_type(values.dtype()));
}

Array sum_into_rows(const Array& values, const Array& rows, std::int64_t size) {
  Shape shape = values.shape();
  shape[0] = size;
  if (values.size() == 0 || size == 0) return make_constant(values.device(), sum_type(values.dtype()), shape, 0);
  const std::optional<ScatteredRows> whole = as_whole_rows(values, rows, size);
  return sum_into_bins(values, element_targets(rows, shape), shape, nullptr, whole ? &*whole : nullptr,
                       BinNumbers::in_range)
      .value();
}

Array scatter_add(const Array& values, const Array& index, std::int64_t size) {
  check_arguments(values, index, size);
  const Array terms = values.ndim() == 0 ? broadcast_to(values, index.shape()) : values;
  Shape shape = terms.shape();
  shape[0] = size;
  check_shape("scatter_add", shape);
  const Array rows = from_start(index, size);
  if (terms.size() == 0 || size == 0) {
    if (index.size() > 0 && marks_fault(any(is_outside(rows, size)))) report_first_outside(index, size);
    return make_constant(values.device(), sum_type(values.dtype()), shape, 0);
  }
  const std::optional<ScatteredRows> whole = as_whole_rows(terms, rows, size);
  const bool wraps = shape.size() == 1 && is_signed_integer(index.dtype()) && index.device().kind() == DeviceKind::cpu;
  const std::optional<Array> sums =
      wraps ? sum_into_bins(terms, astype(index, DType::i64), shape, nullptr, nullptr, BinNumbers::wrapping)
            : sum_into_bins(terms, element_targets(rows, shape), shape, nullptr, whole ? &*whole : nullptr);
  if (!sums) report_first_outside(index, size);
  return *sums;
}

IB_FUNCTIONS(scatter, "scans") {
  rows.add(
      scatter_add, "scatter_add(values, index: index, size)",
      "`size` bins, of which bin `index[i]` takes `values[i]`. Each is the true sum, rounded once. If `values` has "
      "more axes, its rows go to the rows of the result. Waits for the device, to check the indices.",
      "many_bins: v, i, n");
}

}  // namespace isobit
