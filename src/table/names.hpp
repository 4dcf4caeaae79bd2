#pragma once

#include <optional>
#include <span>

#include "table/format.hpp"

namespace isobit::table {

/// The column with exactly this name, or else the only one whose name differs in case.
std::optional<std::size_t> match_column(std::span<const ColumnHead> columns, std::string_view name);

/// The same, but throws a `ValueError` that lists the names there are.
std::size_t find_column(std::span<const ColumnHead> columns, std::string_view name);

}  // namespace isobit::table
