#pragma once

#include <string>

#include "csv/batch.hpp"

namespace isobit::table {

/// The chunk for 1 to `max_block_rows` values, in whichever encoding is smallest.
std::string encode_chunk(const csv::ColumnBatch& column);

}  // namespace isobit::table
