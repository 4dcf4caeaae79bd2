#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "isobit/array.hpp"

// Views share their input's storage. Only `reshape` may have to copy.

namespace isobit {

/// Python's `start:stop:step`. Negative positions count from the end, and positions past an end are clipped.
struct Slice {
  std::optional<std::int64_t> start = std::nullopt;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};
/// Python's `...`: all the axes that the other indices leave.
struct Ellipsis {};
/// NumPy's `newaxis`: a new axis of length 1.
struct NewAxis {};

using Index = std::variant<std::int64_t, Slice, Ellipsis, NewAxis>;

/// NumPy's basic indexing: `a[::-1, 2:]` is `slice(a, {Slice{.step = -1}, Slice{.start = 2}})`.
Array slice(const Array& array, const std::vector<Index>& indices);

/// The same elements in row-major order. One length may be -1, and is then inferred.
Array reshape(const Array& array, const Shape& shape);

/// Reverses the axes.
Array transpose(const Array& array);
/// Axis `i` of the result is axis `axes[i]` of the input.
Array transpose(const Array& array, const std::vector<int>& axes);

Array broadcast_to(const Array& array, const Shape& shape);

}  // namespace isobit
