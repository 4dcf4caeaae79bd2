#pragma once

#include <cstdint>
#include <optional>

#include "isobit/array.hpp"

// -0 equals +0, and a NaN equals nothing unless `equal_nan`. Those whose size depends on values wait for the device.

namespace isobit {

struct UniqueAll {
  /// In ascending order.
  Array values;
  /// Where each is first met in the flattened array.
  Array indices;
  /// For each element, its place among the values.
  Array inverse_indices;
  Array counts;
};
UniqueAll unique_all(const Array& array, bool equal_nan = false);

struct UniqueCounts {
  Array values;
  Array counts;
};
UniqueCounts unique_counts(const Array& array, bool equal_nan = false);
Array unique_values(const Array& array, bool equal_nan = false);

/// Whether each element is among `members`; or with `is_inverted`, is not.
Array isin(const Array& elements, const Array& members, bool is_inverted = false);

/// How often each of 0, 1, 2, ... occurs in a vector, or the true sums of its `weights` in f64.
Array bincount(const Array& numbers, const std::optional<Array>& weights = std::nullopt, std::int64_t least_length = 0);

}  // namespace isobit
