#pragma once

#include "table/sql.hpp"
#include "table/store.hpp"

namespace isobit::table {

QueryResult run_query(Store& store, Statement statement);

}  // namespace isobit::table
