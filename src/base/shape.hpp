#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/inline_vector.hpp"
#include "isobit/array.hpp"

namespace isobit {

/// In elements, not bytes.
using Strides = InlineVector<std::int64_t, max_axes>;

/// As Python prints a tuple: "(2, 3)", "(4,)", "()".
std::string shape_text(const Shape& shape);

/// Throws `ShapeError`, naming `caller`, for too many axes, a negative length, or 2^60 elements or more.
void check_shape(std::string_view caller, const Shape& shape);

/// The number of elements of a checked shape.
inline std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t length : shape) count *= length;
  return count;
}

/// The bytes of a dense array with a checked shape.
inline std::size_t byte_count(const Shape& shape, DType dtype) {
  return static_cast<std::size_t>(element_count(shape)) * item_size(dtype);
}

Strides row_major_strides(const Shape& shape);

/// The same strides for a shape that is broadcast to `rank` axes.
Strides with_leading_zeros(const Strides& strides, std::size_t rank);

/// The shape that both broadcast to. Throws `ShapeError` if there is none.
Shape broadcast_shapes(std::string_view caller, const Shape& a, const Shape& b);

/// Resolves a negative axis. Throws `IndexError` if it is out of range.
std::size_t resolve_axis(std::string_view caller, int axis, const Shape& shape);

constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t divisor) { return (count + divisor - 1) / divisor; }

}  // namespace isobit
