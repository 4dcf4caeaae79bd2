#pragma once

#include <cstdint>

#include "isobit/reductions.hpp"

// Float results are the true value rounded once, with no overflow or cancellation on the way. Where `mean` gives f64
// for integers and booleans, so do these.

namespace isobit {

/// The sum of squared distances from the true mean, over `count - ddof`. NaN if `count <= ddof`, or if any element is
/// infinite or NaN. A negative `ddof` is an error.
Array var(const Array& array, const Axes& axes = all_axes, std::int64_t ddof = 0, bool keepdims = false);

/// NumPy's `std`: the root of the unrounded variance.
Array stddev(const Array& array, const Axes& axes = all_axes, std::int64_t ddof = 0, bool keepdims = false);

/// The root of the sum of squares: a vector's Euclidean norm, or a matrix's Frobenius norm. 0 over no elements.
Array norm(const Array& array, const Axes& axes = all_axes, bool keepdims = false);

/// These leave out NaN elements. Where no others remain, `nansum` gives 0 and the rest give NaN.
Array nansum(const Array& array, const Axes& axes = all_axes, bool keepdims = false);
Array nanmean(const Array& array, const Axes& axes = all_axes, bool keepdims = false);
Array nanvar(const Array& array, const Axes& axes = all_axes, std::int64_t ddof = 0, bool keepdims = false);
Array nanstd(const Array& array, const Axes& axes = all_axes, std::int64_t ddof = 0, bool keepdims = false);
/// Like `min` and `max`, an error if the reduced axes are empty.
Array nanmin(const Array& array, const Axes& axes = all_axes, bool keepdims = false);
Array nanmax(const Array& array, const Axes& axes = all_axes, bool keepdims = false);

}  // namespace isobit
