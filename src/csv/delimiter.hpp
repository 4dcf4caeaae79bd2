#pragma once

#include "csv/sample.hpp"
#include "isobit/csv.hpp"

namespace isobit::csv {

/// The opening's rows, split at the delimiter that was given, or else at the one that makes the best table of them.
Sample split_at_best_delimiter(const Opening& opening, const CsvOptions& options);

}  // namespace isobit::csv
