#pragma once

#include "isobit/table.hpp"

namespace isobit::table {

/// The file for some columns. `block_rows`, if not 0, overrides the usual size of a block.
std::string encode_columns(const std::vector<Column>& columns, std::size_t block_rows = 0);

/// Opens a file that is in memory.
Table open_bytes(std::string bytes, const Device& device, const TableOptions& options = {});

}  // namespace isobit::table
