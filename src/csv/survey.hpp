#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "csv/pass.hpp"
#include "csv/traits.hpp"

namespace isobit::csv {

/// The first value in a column to show some traits.
struct Witness {
  Traits traits = 0;
  std::int64_t line = 0;
  /// Its start.
  std::string text;

  /// "line 7 holds 'abc'".
  [[nodiscard]] std::string describe() const;
};

struct ColumnEvidence {
  Traits traits = 0;
  std::int64_t empties = 0;
  std::int64_t markers = 0;
  /// Values that are neither numbers nor dates.
  std::int64_t texts = 0;
  std::vector<Witness> witnesses;

  [[nodiscard]] bool has(Traits any) const { return (traits & any) != 0; }
  /// The first value with any of these traits. There must be one.
  [[nodiscard]] const Witness& first_with(Traits any) const;
};

struct RowText {
  std::int64_t line = 0;
  std::string text;
};

/// What a pass over every row has found.
struct Survey {
  std::vector<ColumnEvidence> columns;
  std::int64_t rows = 0;
  /// The first row of each chunk.
  std::vector<std::int64_t> chunk_starts;

  /// Skipped rows among the data that have a field for each column, and so might be rows of missing values.
  std::int64_t blank_rows = 0;
  std::int64_t first_blank_line = 0;
  /// The last few that are not blank.
  std::vector<RowText> last_rows;
};

/// Throws `IoError` for the first malformed row.
Survey survey_rows(TextFile& file, const Layout& layout, const CsvOptions& options, const Division& division,
                   const Progress& progress, std::string_view file_name);

}  // namespace isobit::csv
