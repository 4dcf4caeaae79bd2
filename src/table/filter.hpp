#pragma once

#include "table/scanner.hpp"
#include "table/sql.hpp"

namespace isobit::table {

/// Makes the condition the scan's filter. Returns false if no row can pass, and then the scan must not be run.
bool set_filter(Scanner& scanner, const Condition& where);

}  // namespace isobit::table
