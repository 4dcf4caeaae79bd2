#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "csv/row_scanner.hpp"
#include "csv/text_file.hpp"
#include "isobit/csv.hpp"

namespace isobit::csv {

using Notes = std::vector<std::string>;

/// Where a file's table starts, and how its rows are written.
struct Layout {
  Syntax syntax;
  /// The fields of every row.
  std::size_t width = 0;
  /// As written, so perhaps empty or repeated. Fewer than `width` if only the data rows end with a delimiter, and none
  /// if there is no header.
  std::vector<std::string> names;
  /// The line that sets the width: the header, or else the first row.
  std::int64_t model_line = 1;
  /// Whether each of the first rows has one field more than the header, which is a fault.
  bool rows_are_one_wider = false;
  std::size_t data_offset = 0;
  std::int64_t data_line = 1;
};

/// Decides from the start of the file.
Layout find_layout(TextFile& file, const CsvOptions& options, Notes& notes);

/// Throws a `RowError` if there is a NUL byte, which no text has, or invalid UTF-8.
void require_text(std::string_view text);

}  // namespace isobit::csv
