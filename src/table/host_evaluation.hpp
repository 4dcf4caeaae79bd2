#pragma once

#include <span>

#include "isobit/table.hpp"
#include "table/sql.hpp"

namespace isobit::table {

/// Computes expressions for rows that are on the host already, with the steps that a scan would take. Their columns
/// are positions in `inputs`, of which there is at least one.
std::vector<Column> evaluate(std::span<const Expression> expressions, std::vector<Column> inputs);

/// The rows of `inputs` for which a condition is true.
std::vector<std::size_t> rows_where(const Expression& condition, std::span<const Column> inputs);

}  // namespace isobit::table
