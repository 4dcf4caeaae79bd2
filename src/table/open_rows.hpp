#pragma once

#include <memory>

#include "csv/rows.hpp"
#include "csv/stored_bytes.hpp"
#include "table/table_file.hpp"

// Whatever reads CSV takes a .ibt table too.

namespace isobit::table {

/// By its content, or by its name, so that a table whose start is damaged is not read as CSV.
bool is_table(csv::Input& input);

/// For an input that `is_table`. Throws `IoError` if `options` would change its values, which are settled.
std::unique_ptr<TableFile> open_table_file(csv::Input input, const CsvOptions& options, const Progress& progress);

/// Reads the whole file once.
std::unique_ptr<csv::Rows> open_rows(const std::filesystem::path& path, const CsvOptions& options,
                                     const Progress& progress);

}  // namespace isobit::table
