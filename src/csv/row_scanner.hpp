#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace isobit::csv {

struct Syntax {
  /// A space stands for any run of spaces and tabs.
  char delimiter = ',';
  bool quotes = true;
  bool backslash_escapes = false;

  [[nodiscard]] bool is_padding(char c) const { return c == ' ' || (c == '\t' && delimiter != '\t'); }
};

inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// Counts "\n", "\r\n" and "\r".
std::int64_t count_line_ends(std::string_view text);

/// Text that a `RowScanner` reads must be followed by this many line feeds, which spare its loops a bounds check.
inline constexpr std::size_t scanner_margin = 64;

struct Field {
  /// Without padding or enclosing quotes, but with inner quotes still doubled or escaped.
  std::string_view text;
  bool quoted = false;
  bool has_escapes = false;

  void append_to(std::string& out) const;
};

/// What to add to an error in this text if it has \" in it, which `syntax` does not read; else nothing.
std::string_view escape_advice(std::string_view text, Syntax syntax);

/// A fault in the text. Whoever knows where that text lies in the file turns it into an `IoError`.
class RowError : public std::runtime_error {
 public:
  /// `problem` continues the sentence "line 7 ...".
  RowError(std::int64_t at, const std::string& problem, bool columns_over_limit = false)
      : std::runtime_error(problem), line(at), too_many_columns(columns_over_limit) {}

  [[noreturn]] void report(std::int64_t first_line) const;

  std::int64_t line;  ///< From 0.
  bool too_many_columns;
};

/// Splits text into rows and fields.
class RowScanner {
 public:
  RowScanner(std::string_view text, Syntax syntax)
      : next_(text.data()), end_(text.data() + text.size()), syntax_(syntax) {}

  /// Moves to the next row, if there is one. Throws `RowError`.
  bool next();

  [[nodiscard]] std::span<const Field> fields() const { return {fields_.data(), count_}; }
  /// Whether the row has nothing but delimiters and padding.
  [[nodiscard]] bool is_blank() const;
  /// The row as it is written, without its line end.
  [[nodiscard]] std::string_view row_text() const { return row_; }
  /// Where the row starts, from 0.
  [[nodiscard]] std::int64_t line() const { return line_; }
  [[nodiscard]] std::int64_t lines_read() const { return lines_read_; }

 private:
  const char* scan_delimited(const char* at);
  const char* scan_spaced(const char* at);
  const char* scan_field(const char* at, Field& field);
  const char* scan_quoted(const char* at, Field& field);
  Field* make_room();
  void check_limits() const;

  const char* next_;
  const char* end_;
  Syntax syntax_;
  std::vector<Field> fields_;
  std::size_t count_ = 0;
  std::string_view row_;
  std::int64_t line_ = 0;
  std::int64_t lines_read_ = 0;
};

}  // namespace isobit::csv
