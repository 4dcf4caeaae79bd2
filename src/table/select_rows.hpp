#pragma once

#include "table/results.hpp"
#include "table/scanner.hpp"

namespace isobit::table {

/// Some columns of the rows that pass the scan's filter, sorted and limited. The device marks those rows, and the host
/// decodes the blocks that have any.
std::vector<Column> select_rows(Scanner& scanner, std::span<const std::size_t> columns, std::span<const SortKey> order,
                                std::size_t limit);

}  // namespace isobit::table
