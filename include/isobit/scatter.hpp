#pragma once

#include <cstdint>
#include <optional>

#include "isobit/array.hpp"
#include "isobit/random.hpp"

// Each bin is the true sum of its values, rounded once. Integers and booleans sum in 64 bits, and wrap.

namespace isobit {

/// `size` bins, of which bin `index[i]` takes `values[i]`. `index` is a vector of integers, and negative ones count
/// from the end. If `values` has more axes, its rows go to the rows of the result; a 0-d one goes to every index.
/// Waits for the device, and throws `IndexError` for the first index that is out of range.
Array scatter_add(const Array& values, const Array& index, std::int64_t size);

struct Histogram {
  /// i64 counts, or the sums of the weights.
  Array counts;
  /// Bin `i` holds `edges[i] <= x < edges[i + 1]`. The last bin holds its upper edge too.
  Array edges;
};

/// Over the flattened array, in equal bins from `range->low` to `range->high`, or from its least to its greatest value.
/// NaN and values outside are left out. `weights` has the shape of `array`.
Histogram histogram(const Array& array, std::int64_t bins = 10, std::optional<Interval> range = std::nullopt,
                    const std::optional<Array>& weights = std::nullopt);

/// The same between given edges: a vector that never falls.
Histogram histogram(const Array& array, const Array& edges, const std::optional<Array>& weights = std::nullopt);

}  // namespace isobit
