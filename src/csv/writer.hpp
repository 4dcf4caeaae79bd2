#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "isobit/csv.hpp"

namespace isobit::csv {

struct WriterOptions {
  /// Puts an apostrophe before text that a spreadsheet would run as a formula. Such text then reads back with it.
  bool guard_formulas = false;
  char delimiter = ',';
};

/// Builds CSV or TSV as UTF-8 in memory, a field at a time. The caller drains `buffer()` between rows, and may fill
/// several writers at once and join their buffers.
///
/// `Reader` finds the same names, values, types and nulls in the result, as far as CSV can hold them: NaN and empty
/// text read back as missing, and a column needs `CsvOptions::types` if it has no values, or is text that consists
/// wholly of numbers or of dates. A row that looks like totals needs `CsvOptions::keep_totals`.
class Writer {
 public:
  explicit Writer(WriterOptions options = {}) : options_(options) {}

  /// A field of the header.
  void name(std::string_view text);
  void null();
  void floating(double value);
  /// A value of any type that is held as an integer.
  void held(std::int64_t value, ColumnType type, const ColumnDetail& detail);
  void text(std::string_view text);
  /// What `float_text` or `held_text` gave.
  void spelled(std::string_view value);
  void end_row();

  [[nodiscard]] std::string& buffer() { return buffer_; }
  /// How many fields have been given an apostrophe, and the text of the first.
  [[nodiscard]] std::int64_t guarded() const { return guarded_; }
  [[nodiscard]] const std::string& first_guarded() const { return first_guarded_; }

 private:
  void begin_field();
  void write_text(std::string_view text, bool always_quote);

  WriterOptions options_;
  std::string buffer_;
  std::size_t row_start_ = 0;
  std::size_t fields_in_row_ = 0;
  bool row_has_value_ = false;
  std::int64_t guarded_ = 0;
  std::string first_guarded_;
};

/// The fewest digits that read back exactly, and never an integer's spelling: 3.0, 1e+16, -0.0, inf, nan.
std::string float_text(double value);

/// YYYY-MM-DD, for days since 1970-01-01.
std::string date_text(std::int64_t days);

/// A value of any type that is held as an integer.
std::string held_text(std::int64_t value, ColumnType type, const ColumnDetail& detail);

}  // namespace isobit::csv
