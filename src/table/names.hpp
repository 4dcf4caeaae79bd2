#pragma once

#include "table/sql.hpp"
#include "table/store.hpp"

namespace isobit::table {

/// The column that `file.names()` finds, or a `ValueError` that lists the names there are.
std::size_t find_column(const TableFile& file, std::string_view name);

/// Looks up every column, alias and position, spells out '*', and gives each item its name as an alias. Throws
/// `ValueError` for what is missing, and for text that would be ordered wrongly.
Statement resolve_names(Statement statement, Store& store);

}  // namespace isobit::table
