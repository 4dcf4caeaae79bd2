#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "csv/batch.hpp"

namespace isobit::table {

/// The exact count, sum, sum of squares and extremes of a column. The order of additions and merges changes nothing.
/// Use it in the standard float mode.
class Moments {
 public:
  void add(const csv::ColumnBatch& column);
  void merge(const Moments& other);

  /// Sets what `stats` says of the values, for its type and, if that is decimal, its scale.
  void finish(ColumnStats& stats, int scale) const;

  /// The least and greatest finite values, as floats.
  [[nodiscard]] double lowest() const { return lowest_; }
  [[nodiscard]] double highest() const { return highest_; }

 private:
  void add_integers(const csv::ColumnBatch& column);
  void add_floats(const csv::ColumnBatch& column);

  __extension__ using Wide = __int128;
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  std::int64_t count_ = 0;
  /// The sum and then the sum of squares, as in dialect/fixed_point.h. Empty until there is something in it.
  std::vector<std::int64_t> limbs_;
  Wide integer_sum_ = 0;
  std::int64_t least_integer_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest_integer_ = std::numeric_limits<std::int64_t>::min();
  double lowest_ = infinity;
  double highest_ = -infinity;
  bool has_plus_infinity_ = false;
  bool has_minus_infinity_ = false;
};

}  // namespace isobit::table
