#pragma once

#include <span>

#include "isobit/csv.hpp"
#include "table/sql.hpp"

namespace isobit::table {

/// The positions of columns that give a statement the same result as all would. There is at least one. If it names one
/// that is missing, they are all, so that the error can list them.
std::vector<std::size_t> used_columns(const Statement& statement, std::span<const CsvColumn> columns);

}  // namespace isobit::table
