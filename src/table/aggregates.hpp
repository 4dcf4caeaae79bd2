#pragma once

#include "table/grouping.hpp"
#include "table/sql.hpp"

namespace isobit::table {

/// Adds the tally that counts a group's rows, unless the scan has it.
Tally count_rows(Scanner& scanner);

/// One aggregate of a query: the tallies that it adds to a scan, and its values once that has run.
class Aggregate {
 public:
  /// For `count`, `sum`, `avg`, `min`, `max` and `stddev`. Throws `ValueError` if the type does not suit.
  Aggregate(Scanner& scanner, const Expression& call);

  /// Throws `ValueError` for a sum of integers or decimals that overflows.
  [[nodiscard]] Column values(const Groups& groups) const;

 private:
  void store(const Groups& groups, std::size_t group, Column& result) const;
  [[nodiscard]] double float_statistic(const Groups& groups, std::size_t group, std::int64_t count) const;

  Expression::Kind function_;
  std::string_view operand_text_;
  /// Nothing for a count.
  std::optional<ColumnCodes> codes_;
  Tally count_;
  Tally sum_;
  Tally squares_;
  Tally least_;
  Tally greatest_;
};

}  // namespace isobit::table
