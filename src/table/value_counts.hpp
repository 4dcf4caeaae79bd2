#pragma once

#include "table/sql.hpp"
#include "table/store.hpp"

namespace isobit::table {

inline bool needs_value_counts(const Expression& aggregate) {
  return aggregate.kind >= Expression::Kind::count_distinct;
}

/// `count(DISTINCT)` and quantiles of one operand, for each group in the order of its keys. They take a scan of their
/// own, which counts the rows of each value in each group.
std::vector<Column> from_value_counts(Store& store, const std::optional<Expression>& where,
                                      std::span<const Expression> keys, std::span<const Expression* const> aggregates);

}  // namespace isobit::table
