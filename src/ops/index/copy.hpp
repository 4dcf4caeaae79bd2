#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "core/node.hpp"
#include "isobit/views.hpp"

// Moves of elements, for operations that rearrange an array. They keep every bit.

namespace isobit {

/// A shape seen as (outer, length, inner) around one axis.
struct Lines {
  Lines(const Shape& shape, std::size_t axis);

  std::int64_t outer = 1;
  std::int64_t length;
  std::int64_t inner = 1;
};

/// An operation's input and axis. As in NumPy, no axis means the flattened array.
struct AlongAxis {
  AlongAxis(std::string_view caller, const Array& input, std::optional<int> given);

  Array array;
  std::size_t axis;
};

Array slice_along(const Array& array, std::size_t axis, const Slice& range);

/// Writes `source` into `buffer`, with these strides from `offset` on.
void copy_into(const BufferPtr& buffer, std::int64_t offset, const Strides& strides, const Array& source);

/// The same, but a lazy array goes straight to a place that suits.
void store_into(const Recipe& place, const Array& source);

struct Placed {
  Array source;
  std::int64_t offset;
};

/// `copy_into` for several arrays, in `dtype`, to regions that overlap neither each other nor any of the arrays.
void copy_each(const BufferPtr& buffer, const Strides& strides, DType dtype, std::span<const Placed> parts);

/// NumPy's `take_along_axis`. The i64 indices have the array's axes, broadcast along the others, and are in range.
Array gather_along(const Array& array, std::size_t axis, const Array& indices);

/// The elements along `axis` at a vector of i64 indices, all from 0 to below its length. Taking few elements of a view
/// or a lazy array costs only those.
Array gather(const Array& array, std::size_t axis, const Array& indices);

/// The same for a stored array, which is not empty, and for any indices. Negative ones count from the end. Waits for
/// the device, and gives nothing if one is out of range.
std::optional<Array> try_gather(const Array& array, std::size_t axis, const Array& indices);

/// Lends a gather the `fault` of a `Move`. Waits for the device, and gives nothing if it was set.
std::optional<Array> unless_fault(const Device& device, const std::function<Array(MemoryHandle)>& gather_with);

struct ChosenAxis {
  std::int64_t length;
  std::int64_t stride;
};

/// `gather` along an axis that is no array's own. `first` is a load or positions in the result's shape, with the
/// elements that index 0 would give. `fault` is that of a `Move`.
Array gather_at(const Array& first, std::size_t axis, const Array& indices, ChosenAxis chosen,
                MemoryHandle fault = nullptr);

}  // namespace isobit
