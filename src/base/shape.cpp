#include "base/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isobit/error.hpp"

namespace isobit {

std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

void check_shape(std::string_view caller, const Shape& shape) {
  if (shape.size() > max_axes) {
    throw ShapeError(fmt::format("{}: a shape of {} axes is over the limit of {}", caller, shape.size(), max_axes));
  }
  // Under 2^60 elements, byte counts fit in 63 bits. Empty axes are skipped since strides multiply the others.
  constexpr std::int64_t element_limit = std::int64_t{1} << 60;
  std::int64_t count = 1;
  for (const std::int64_t length : shape) {
    if (length < 0) throw ShapeError(fmt::format("{}: shape {} has a negative length", caller, shape_text(shape)));
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(length, 1), &count) || count >= element_limit) {
      throw ShapeError(fmt::format("{}: shape {} is too large: its element count overflows the limit of 2^60", caller,
                                   shape_text(shape)));
    }
  }
}

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Strides with_leading_zeros(const Strides& strides, std::size_t rank) {
  Strides result(rank - strides.size());
  result.append(strides);
  return result;
}

Shape broadcast_shapes(std::string_view caller, const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  const std::size_t skipped = result.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& length = result[skipped + axis];
    if (length == 1) {
      length = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != length) {
      throw ShapeError(
          fmt::format("{}: shapes {} and {} cannot be broadcast together", caller, shape_text(a), shape_text(b)));
    }
  }
  check_shape(caller, result);
  return result;
}

std::size_t resolve_axis(std::string_view caller, int axis, const Shape& shape) {
  const auto rank = static_cast<int>(shape.size());
  if (axis < -rank || axis >= rank) {
    throw IndexError(
        fmt::format("{}: axis {} is out of range for an array of shape {}", caller, axis, shape_text(shape)));
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

}  // namespace isobit
