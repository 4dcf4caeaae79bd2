#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "csv/row_scanner.hpp"
#include "csv/traits.hpp"

namespace isobit::csv {

/// The start of a file, with a scanner's margin after it.
struct Opening {
  std::string_view text;
  bool is_whole_file = false;
  std::int64_t first_line = 1;
};

struct SampleRow {
  std::vector<Field> fields;
  std::vector<Traits> traits;
  std::string_view text;
  std::int64_t line = 0;  ///< In the file.
  bool follows_blank = false;

  /// The fields up to the last that is not empty.
  [[nodiscard]] std::size_t used() const;
  [[nodiscard]] std::size_t filled() const;
  [[nodiscard]] bool is_comment() const { return !fields[0].quoted && fields[0].text.starts_with('#'); }
};

/// How a row's cells compare with the columns of numbers and dates that they stand in.
struct RowFit {
  std::size_t names = 0;
  std::size_t values = 0;
};

/// The first rows that are not blank, as one delimiter splits them.
class Sample {
 public:
  Sample(const Opening& opening, Syntax syntax, const std::vector<std::string>& missing);

  Syntax syntax;
  std::vector<SampleRow> rows;
  /// What ended the sample early.
  std::optional<RowError> error;
  /// The commonest number of fields, and how many rows have it.
  std::size_t width = 1;
  std::size_t rows_of_width = 0;

  /// Whether the row has that width, apart from empty fields at its end.
  [[nodiscard]] bool is_full(const SampleRow& row) const;
  [[nodiscard]] RowFit fit(const SampleRow& row) const;
  /// Whether the column has mostly numbers or dates.
  [[nodiscard]] bool is_typed(std::size_t column) const;
  /// Whether the cell is spelled unlike the numbers and dates in its column, as "2024" or 50% is above bare ones.
  [[nodiscard]] bool is_set_apart(const SampleRow& row, std::size_t column) const;
  /// Whether it has words above numbers or dates, and no number or date there.
  [[nodiscard]] bool is_clearly_header(const SampleRow& row) const;
  [[nodiscard]] std::size_t number_columns() const;
  /// The share of the values in full rows that are numbers or dates.
  [[nodiscard]] double typed_share() const { return typed_share_; }

 private:
  struct Column {
    std::size_t values = 0;
    std::size_t numbers = 0;
    std::size_t dates = 0;
    std::size_t quoted = 0;  ///< Numbers and dates.
    std::size_t symbols = 0;

    [[nodiscard]] bool has_numbers() const { return numbers > 0 && 2 * numbers >= values; }
    [[nodiscard]] bool has_dates() const { return dates > 0 && 2 * dates >= values; }
  };

  void find_width();
  void count_kinds();

  std::vector<Column> columns_;
  std::size_t used_width_ = 0;
  double typed_share_ = 0;
};

}  // namespace isobit::csv
