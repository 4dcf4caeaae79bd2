#pragma once

#include <optional>
#include <span>

#include "isobit/table.hpp"

// Columns on the host, on their way to a query's result.

namespace isobit::table {

/// Adds nulls, or drops rows, at the end.
void resize(Column& column, std::size_t rows);
Column null_column(ColumnType type, std::size_t rows);

struct SortKey {
  std::size_t column = 0;
  bool descending = false;
  bool nulls_first = true;
};

/// Sorts equally long columns, and keeps at most `limit` rows. Ties keep their order. NaN is above every number.
void sort_and_limit(std::span<Column> columns, std::span<const SortKey> keys, std::size_t limit);

}  // namespace isobit::table
