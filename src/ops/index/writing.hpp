#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "isobit/indexing.hpp"
#include "ops/index/copy.hpp"

// What `put` and `assign` share.

namespace isobit {

/// Nothing if there is an array among them.
std::optional<std::vector<Index>> basic_indices(const std::vector<Subscript>& subscripts);

/// The shape of what `take` gives.
Shape selection_shape(std::string_view caller, const AlongAxis& input, const Array& indices);

/// The values in the array's type, once they are known to fit that, and to broadcast to `shape`.
Array values_for(std::string_view caller, const Array& array, const Operand& values, const Shape& shape);

/// Writes a selection's values to the rows at `places`, a vector of i64 indices that are in range and not negative.
void put_into(const Buffer& buffer, const Lines& lines, const Array& places, const Array& source);

}  // namespace isobit
