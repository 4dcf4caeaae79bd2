#pragma once

#include <optional>
#include <span>

#include "isobit/table.hpp"

// Columns on the host, on their way to a query's result.

namespace isobit::table {

/// Adds nulls, or drops rows, at the end.
void resize(Column& column, std::size_t rows);
Column null_column(ColumnType type, std::size_t rows, const ColumnDetail& detail = {});
/// Keeps these rows, in this order. None may be named twice.
void keep_rows(std::span<Column> columns, std::span<const std::size_t> rows);
void append_rows(Column& column, Column more);
void drop_first_rows(std::span<Column> columns, std::size_t count);

struct SortKey {
  std::size_t column = 0;
  bool descending = false;
  bool nulls_first = true;
};

/// Sorts equally long columns, and keeps at most `limit` rows. Ties keep their order. NaN is above every number.
void sort_and_limit(std::span<Column> columns, std::span<const SortKey> keys, std::size_t limit);
/// Sorts by all the columns, and keeps one of equal rows.
void keep_distinct_rows(std::span<Column> columns);

}  // namespace isobit::table
