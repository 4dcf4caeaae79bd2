#pragma once

#include <optional>
#include <vector>

#include "isobit/reductions.hpp"

// The order is stable, and ascending by default. -0 is below +0, and NaNs are above all else and count as equal.

namespace isobit {

/// Sorts along `axis`, or the flattened array if that is `std::nullopt`. Keeps every bit.
Array sort(const Array& array, std::optional<int> axis = -1, bool descending = false);

/// The i64 positions along `axis` from which `sort` takes its elements.
Array argsort(const Array& array, std::optional<int> axis = -1, bool descending = false);

/// `mean` of the middle element or the middle two, so it rounds once and does not overflow. NaN if any element is NaN,
/// or if there are none.
Array median(const Array& array, const Axes& axes = all_axes, bool keepdims = false);

/// The values at `shares` of the way through the sorted elements, from 0 to 1, along a new first axis. Between two
/// elements it is linear, as NumPy's default is. NaN as for `median`.
Array quantile(const Array& array, const std::vector<double>& shares, const Axes& axes = all_axes,
               bool keepdims = false);
Array quantile(const Array& array, double share, const Axes& axes = all_axes, bool keepdims = false);

/// The elements of `ranks` go where `sort` puts them. For one rank, the less, the equal and the greater each stay in
/// the order that they had. For several, it sorts.
Array partition(const Array& array, const Shape& ranks, std::optional<int> axis = -1);

struct Top {
  Array values;
  Array indices;
};

/// The first `count` of what `sort` and `argsort` give, descending if `largest`.
Top topk(const Array& array, std::int64_t count, int axis = -1, bool largest = true);

/// Whether a value goes before the elements that equal it, or after them.
enum class Side : std::uint8_t { left, right };

/// For each of `values`, the i64 position at which it would keep the ascending vector `sorted` in order. Types promote,
/// and integers compare exactly. Here -0 equals +0, as in NumPy, so their order in `sorted` does not matter.
Array searchsorted(const Array& sorted, const Array& values, Side side = Side::left);

}  // namespace isobit
