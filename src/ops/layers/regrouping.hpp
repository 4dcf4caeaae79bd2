#pragma once

#include "isobit/linalg.hpp"

namespace isobit::layers {

/// Products in which each row groups its terms from an origin of its own, as if the zeros before that were not there.
/// `matmul` does all rows, and those whose groups it has cut elsewhere are done again.
class Regrouping {
 public:
  /// The weights are not negative. `origins` are i64, and broadcast to one for each row.
  Regrouping(const Array& weights, const Array& origins, Accumulate accumulate);

  /// `weights @ values` in f32 or f64. Some of the weights may have become 0 meanwhile. The values are one matrix, or
  /// have the weights' batch axes, but for a length of 1 in the last.
  [[nodiscard]] Array product(const Array& weights, const Array& values) const;

 private:
  Accumulate accumulate_;
  Array origins_;
  Array ends_;
};

}  // namespace isobit::layers
