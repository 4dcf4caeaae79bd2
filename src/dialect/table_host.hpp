#pragma once

#include <cstdint>

// The dialect's table files as the host sees them.

namespace isobit::table_dialect {

#define IB_GLOBAL
#include "dialect/prelude_cpp.h"
#include "dialect/table_layout.h"
#include "dialect/table_values.h"

}  // namespace isobit::table_dialect
