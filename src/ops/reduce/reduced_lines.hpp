#pragma once

#include <vector>

#include "isobit/views.hpp"
#include "ops/reduce/reduce.hpp"

namespace isobit {

/// An array as (outer, length, inner): the reduced axes are joined in the middle, in row-major order, and the kept ones
/// lie around them as they do in memory. That is dense where the reduced axes are neighbours in a dense array.
class ReducedLines {
 public:
  ReducedLines(const Array& array, const ReducedAxes& axes);

  /// Of the array, or of another of its shape.
  [[nodiscard]] Array of(const Array& array) const { return reshape(transpose(array, order_), shape_); }
  /// Gives values of (outer, inner) the shape of the reduction's result.
  [[nodiscard]] Array as_result(const Array& values) const;

 private:
  const ReducedAxes& axes_;
  std::vector<int> order_;
  Shape shape_{1, 1, 1};
};

}  // namespace isobit
