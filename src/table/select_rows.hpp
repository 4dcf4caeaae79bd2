#pragma once

#include "table/results.hpp"
#include "table/scanner.hpp"

namespace isobit::table {

/// What OFFSET and LIMIT leave.
struct RowRange {
  std::size_t first = 0;
  std::size_t end = SIZE_MAX;
};

/// Some expressions of the rows that meet a condition, sorted and limited. The device marks those rows, and the host
/// decodes the blocks that have any.
std::vector<Column> select_rows(Store& store, const std::optional<Expression>& where, std::vector<Expression> outputs,
                                std::span<const OrderItem> order, RowRange range);

/// Some columns of these rows, by their numbers in the file. Only tiles that hold one are decoded.
std::vector<Column> fetch_rows(const TableFile& file, std::span<const std::int64_t> rows,
                               std::span<const std::size_t> columns);

}  // namespace isobit::table
