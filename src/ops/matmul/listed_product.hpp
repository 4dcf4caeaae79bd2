#pragma once

#include "isobit/linalg.hpp"

namespace isobit {

/// Matrices on a GPU whose rows and columns are not evenly spaced. Element (k, j) of each lies `rows[k] + columns[j]`
/// elements from its first.
struct ListedMatrices {
  /// A view of shape (..., 1, 1) into the memory that holds them.
  Array firsts;
  /// Of i32, in any shapes.
  Array rows;
  Array columns;
  /// Whether neighbours in memory are in one column, more than in one row.
  bool lie_along_columns;
  /// Of all the matrices, without repeats.
  std::int64_t elements;

  [[nodiscard]] ListedMatrices transposed() const { return {firsts, columns, rows, !lie_along_columns, elements}; }
};

/// `matmul` of floats of one type, with no copy of `b`. No side may be empty.
Array times_listed(const Array& a, const ListedMatrices& b, Accumulate accumulate);

}  // namespace isobit
