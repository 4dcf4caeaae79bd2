#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/dtype_traits.hpp"
#include "core/promotion.hpp"
#include "core/rows.hpp"
#include "isobit/assignment.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "isobit/math.hpp"
#include "isobit/numerical.hpp"
#include "isobit/scan.hpp"
#include "isobit/shaping.hpp"
#include "isobit/sorting.hpp"
#include "isobit/statistics.hpp"
#include "ops/index/copy.hpp"

namespace isobit {

inline constexpr double real_infinity = std::numeric_limits<double>::infinity();

/// With leading axes of length 1, up to `rank`.
inline Array with_rank(const Array& array, std::size_t rank) {
  Shape shape = array.shape();
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return reshape(array, shape);
}

/// A vector that broadcasts along one of `rank` axes.
inline Array laid_along(const Array& vector, std::size_t axis, std::size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = vector.size();
  return reshape(vector, shape);
}

inline Array as_floats(const Array& array) { return astype(array, float_type(array.dtype())); }

inline void require_vector(std::string_view caller, const Array& array) {
  if (array.ndim() == 1) return;
  throw ShapeError(fmt::format("{}: expected a vector, not shape {}", caller, shape_text(array.shape())));
}

inline void require_count(std::string_view caller, std::int64_t count) {
  if (count < 0) throw ValueError(fmt::format("{}: a count must not be negative, but is {}", caller, count));
}

/// The largest of some counts, which it checks, or -1 of none. Waits for the device.
inline std::int64_t largest_count(std::string_view caller, const Array& counts) {
  if (counts.size() == 0) return -1;
  if (is_float(counts.dtype())) {
    throw ValueError(fmt::format("{}: expected integers, not {}", caller, dtype_name(counts.dtype())));
  }
  const auto ends = astype(stack({min(counts), max(counts)}), DType::i64).to_vector<std::int64_t>();
  for (const std::int64_t end : ends) require_count(caller, end);
  return ends[1];
}

}  // namespace isobit
