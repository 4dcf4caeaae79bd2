#pragma once

#include "table/results.hpp"
#include "table/table_file.hpp"

namespace isobit::table {

/// Of some rising rows of a block, keeps the `limit` that `sort_and_limit` would, still rising. The keys name the
/// file's columns. It compares symbols, and looks at a later key only for rows that tie at the limit.
void keep_first_rows(std::vector<std::uint32_t>& rows, const TableFile& file, std::size_t block,
                     std::span<const SortKey> keys, std::size_t limit);

}  // namespace isobit::table
