#include "isobit/creation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/float_mode.hpp"
#include "core/node.hpp"
#include "core/progression.hpp"
#include "core/promotion.hpp"
#include "core/restride.hpp"
#include "core/rows.hpp"
#include "core/scalar_cast.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/views.hpp"

namespace isobit {
namespace {

__extension__ using Int128 = __int128;

constexpr std::int64_t too_many = std::int64_t{1} << 60;
/// So that `eye` of any size takes next to no memory.
constexpr std::int64_t longest_stored_line = 1 << 16;

Scalar scalar_of(Int128 value) {
  return value < 0 ? Scalar(static_cast<std::int64_t>(value)) : Scalar(static_cast<std::uint64_t>(value));
}

Array positions_for(std::string_view caller, std::int64_t count, const Device& device) {
  if (count >= too_many) throw ShapeError(fmt::format("{}: the result would have 2^60 elements or more", caller));
  return make_positions(device, {count});
}

Array integer_range(Int128 start, Int128 stop, Int128 step, std::optional<DType> dtype, const Device& device) {
  const Int128 span = step > 0 ? stop - start : start - stop;
  const Int128 stride = step > 0 ? step : -step;
  const Int128 count = span <= 0 ? 0 : (span - 1) / stride + 1;
  Array values = positions_for("arange", count < too_many ? static_cast<std::int64_t>(count) : too_many, device);
  if (count == 0) return astype(values, dtype.value_or(DType::i64));

  const std::array ends{scalar_of(start), scalar_of(start + (count - 1) * step)};
  const DType wide = std::max(ends[0].dtype(), ends[1].dtype());
  for (const Scalar end : ends) {
    checked_cast_bits("arange", end, wide);
    checked_cast_bits("arange", end, dtype.value_or(wide));
  }
  // Every value fits, so arithmetic that wraps on the way ends right.
  if (step != 1 || start != 0) values = fma(values, static_cast<std::int64_t>(step), static_cast<std::int64_t>(start));
  return astype(astype(values, wide), dtype.value_or(wide));
}

Array float_range(Scalar first, Scalar end, Scalar stride, DType dtype, const Device& device) {
  const double start = to_double(first);
  const double stop = to_double(end);
  const double step = to_double(stride);
  if (!std::isfinite(start) || !std::isfinite(stop) || !std::isfinite(step)) {
    throw ValueError(
        fmt::format("arange: start, stop and step must be finite, but are {}, {} and {}", start, stop, step));
  }
  const double steps = std::isfinite(stop - start) ? (stop - start) / step : stop / step - start / step;
  // A quotient that underflows still holds the start.
  const bool any = step > 0 ? start < stop : start > stop;
  const double count = any ? std::clamp(std::ceil(steps), 1.0, static_cast<double>(too_many)) : 0;
  const Array positions = positions_for("arange", static_cast<std::int64_t>(count), device);
  if (is_float(dtype)) return values_of("arange", {first, stride}, positions, dtype);
  // Ten steps of 0.3 are meant to reach 3, which they do only once they are rounded.
  if (count > 0) {
    for (const double value : {start, std::fma(count - 1, step, start)}) checked_cast_bits("arange", value, dtype);
  }
  return astype(values_of("arange", {first, stride}, positions, DType::f64), dtype);
}

/// `full`, of a number or an array.
Array filled(const Shape& shape, const Operand& value, std::optional<DType> dtype,
             const std::optional<Device>& device) {
  const Array* array = value.array();
  if (array == nullptr) return full(shape, *value.scalar(), dtype, device ? *device : Device::preferred());
  const Array held = as_held("full", value, dtype.value_or(array->dtype()), array->device());
  return broadcast_to(held.to(device.value_or(held.device())), shape);
}

/// A lone bound is the stop, by position or by name.
Array arange_as_in_numpy(std::optional<Scalar> start, std::optional<Scalar> stop, Scalar step,
                         std::optional<DType> dtype, const Device& device) {
  if (!start && !stop) throw ValueError("arange: needs a value for 'stop'");
  return arange(start && stop ? *start : 0, stop ? *stop : *start, step, dtype, device);
}

}  // namespace

Array zeros(const Shape& shape, DType dtype, const Device& device) { return full(shape, 0, dtype, device); }
Array ones(const Shape& shape, DType dtype, const Device& device) { return full(shape, 1, dtype, device); }

Array full(const Shape& shape, Scalar value, std::optional<DType> dtype, const Device& device) {
  check_shape("full", shape);
  const DType type = dtype.value_or(value.dtype());
  return make_constant(device, type, shape, checked_cast_bits("full", value, type));
}

Array arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype, const Device& device) {
  const StandardFloatMode mode;
  if (to_double(step) == 0) throw ValueError("arange: step must not be 0");
  if (is_float(start.dtype()) || is_float(stop.dtype()) || is_float(step.dtype())) {
    return float_range(start, stop, step, dtype.value_or(DType::f64), device);
  }
  return integer_range(to_integer(start), to_integer(stop), to_integer(step), dtype, device);
}

Array arange(Scalar stop, std::optional<DType> dtype, const Device& device) {
  return arange(0, stop, 1, dtype, device);
}

Array linspace(Scalar start, Scalar stop, std::int64_t num, bool endpoint, DType dtype, const Device& device) {
  const StandardFloatMode mode;
  if (num < 0) throw ValueError(fmt::format("linspace: num must not be negative, but is {}", num));
  if (!std::isfinite(to_double(start)) || !std::isfinite(to_double(stop))) {
    throw ValueError(
        fmt::format("linspace: start and stop must be finite, but are {} and {}", to_double(start), to_double(stop)));
  }
  const Progression progression{start, stop, std::max<std::int64_t>(endpoint ? num - 1 : num, 1)};
  return values_of("linspace", progression, positions_for("linspace", num, device), dtype);
}

Array full_like(const Array& model, const Operand& value, std::optional<DType> dtype,
                const std::optional<Device>& device) {
  return filled(model.shape(), value, dtype.value_or(model.dtype()), device.value_or(model.device()));
}

Array zeros_like(const Array& model, std::optional<DType> dtype, const std::optional<Device>& device) {
  return full_like(model, 0, dtype, device);
}

Array ones_like(const Array& model, std::optional<DType> dtype, const std::optional<Device>& device) {
  return full_like(model, 1, dtype, device);
}

Array eye(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, DType dtype, const Device& device) {
  const Shape shape{rows, columns.value_or(rows)};
  check_shape("eye", shape);
  if (k <= -rows || k >= shape[1] || element_count(shape) == 0) return zeros(shape, dtype, device);
  // Each row is one line of marks, a step further back. Storing that line pays for all but the smallest matrices.
  const Array line = make_positions(device, {rows + shape[1] - 1}) == rows - 1 + k;
  if (element_count(shape) > 8 * line.size() + 1024 && line.size() <= longest_stored_line) eval(line);
  const auto slide = [&](std::int64_t& offset, Strides& strides) {
    offset += (rows - 1) * strides[0];
    strides = {-strides[0], strides[0]};
    return true;
  };
  const Array marks = view_of(line, shape, slide);
  // Choosing between two constants is quicker than rounding to a half type.
  return is_half(dtype) ? where(marks, ones({}, dtype, device), 0) : astype(marks, dtype);
}

IB_FUNCTIONS(creation, "creation") {
  rows.add(zeros, "zeros(shape, dtype=float64, *, device=None)", "An array of 0.", "int16: n, int16").also("empty");
  rows.add(ones, "ones(shape, dtype=float64, *, device=None)", "An array of 1.", "float16: n, float16");
  rows.add(filled, "full(shape, fill_value: held, dtype=None, *, device=None)",
           "An array of `fill_value`, by default of its type. A value that `dtype` cannot hold is an error.",
           "float32: n, 0.1, float32");
  rows.add(zeros_like, "zeros_like(x, /, dtype=None, *, device=None)",
           "`zeros` with the shape of `x`, and by default its type and device.", "float32: v")
      .also("empty_like");
  rows.add(ones_like, "ones_like(x, /, dtype=None, *, device=None)",
           "`ones` with the shape of `x`, and by default its type and device.", "int16: v, int16");
  rows.add(full_like, "full_like(x, /, fill_value: held, dtype=None, *, device=None)",
           "`full` with the shape of `x`, and by default its type and device.", "float32: v, 0.1");
  rows.add(arange_as_in_numpy, "arange(start=None, stop=None, step=1, dtype=None, *, device=None)",
           "`start`, `start + step`, ... up to but without `stop`. A lone bound is `stop`. Each value is the true one, "
           "rounded once. The type is int64 by default, or float64 if an argument is a float.",
           "int64: -7, 3 * n - 7, 3; float32: 0.3, 0.1 * n + 0.25, 0.1, float32; float64: 0.3, 0.1 * n + 0.25, 0.1");
  rows.add(
      linspace, "linspace(start, stop, /, num=50, endpoint=True, *, dtype=float64, device=None)",
      "`num` evenly spaced values, each rounded once (down, for an integer type). With `endpoint` the last is `stop`.",
      "int64: -7, 1700000000123456789, n, dtype=int64; float64: -1.1, 7.3, n");
  rows.add(eye, "eye(n_rows, n_cols=None, /, k=0, dtype=float64, *, device=None)",
           "A matrix with 1 on the diagonal that lies `k` above the main one, and 0 elsewhere.",
           "float32: 8, n, 2, float32");
}

}  // namespace isobit
