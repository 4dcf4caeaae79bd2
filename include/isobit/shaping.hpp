#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "isobit/array.hpp"

// NumPy's functions that cut, stack and repeat arrays. They keep every bit.

namespace isobit {

/// A view of the elements `offset` above the diagonal of two axes, along a new last axis.
Array diagonal(const Array& array, std::int64_t offset = 0, int first = 0, int second = 1);
/// A matrix's diagonal, or the matrix that has a vector on its diagonal.
Array diag(const Array& array, std::int64_t k = 0);
/// Views of each position along `axis`.
std::vector<Array> unstack(const Array& array, int axis = 0);
/// Views of the pieces between these positions.
std::vector<Array> split(const Array& array, const Shape& cuts, int axis = 0);
/// Views of `count` pieces, of which the first may be longer by one.
std::vector<Array> array_split(const Array& array, std::int64_t count, int axis = 0);

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);

/// With `xy`, the first two axes of a grid are exchanged.
enum class GridOrder : std::uint8_t { xy, ij };
std::vector<Array> meshgrid(const std::vector<Array>& vectors, GridOrder order = GridOrder::xy);

Array hstack(const std::vector<Array>& arrays);
Array vstack(const std::vector<Array>& arrays);
Array dstack(const std::vector<Array>& arrays);
Array column_stack(const std::vector<Array>& arrays);

Array tile(const Array& array, const Shape& counts);
/// Each element, or each row along `axis`, several times. A vector of counts makes the call wait for the device.
Array repeat(const Array& array, std::int64_t count, std::optional<int> axis = std::nullopt);
Array repeat(const Array& array, const Array& counts, std::optional<int> axis = std::nullopt);

/// Zeros above, or below, the diagonal that lies `k` above the main one of the last two axes.
Array tril(const Array& array, std::int64_t k = 0);
Array triu(const Array& array, std::int64_t k = 0);

/// `indices` has the array's axes, and picks along one of them in each line. Waits for the device, to check them.
Array take_along_axis(const Array& array, const Array& indices, std::optional<int> axis = -1);

}  // namespace isobit
