#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "isobit/io.hpp"
#include "isobit/print.hpp"

// Reads CSV and TSV files as people save them, on all cores and in bounded memory. The path "-" is standard input, and
// gzip is recognised by content. A file that is unreadable, malformed or ambiguous gives an `IoError` that names the
// line and the option that settles it. Each function takes a .ibt table in place of CSV.

namespace isobit {

/// Floats are float64 and text is UTF-8. The others are int64: a date counts days since 1970-01-01 and a timestamp
/// microseconds, a boolean is 0 or 1, and a decimal counts units of its last place.
enum class ColumnType : std::uint8_t { integer, floating, date, text, boolean, timestamp, decimal };

/// What completes a column's type.
struct ColumnDetail {
  /// A decimal's digits after the point, from 0 to 18.
  int scale = 0;
  /// A timestamp's time zone, such as "UTC", "+02:00" or "Europe/Oslo". With one, the values count from 1970 in UTC.
  std::string zone = {};
  /// Whether text goes to Arrow as a dictionary, which pandas calls categorical.
  bool dictionary = false;

  bool operator==(const ColumnDetail&) const = default;
};

/// "integer", "float", "date", "text", "boolean", "timestamp" or "decimal".
std::string_view column_type_name(ColumnType type);

/// The type with that name, if there is one.
std::optional<ColumnType> column_type_from_name(std::string_view name);

/// How to read a date such as 01/02/2024.
enum class DateOrder : std::uint8_t { day_first, month_first };

inline constexpr std::size_t max_csv_columns = 16384;
inline constexpr std::size_t max_csv_field_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_csv_row_bytes = std::size_t{16} << 20;

/// Whatever is left unset is worked out from the file.
struct CsvOptions {
  /// A space stands for any run of spaces and tabs.
  std::optional<char> delimiter = {};
  /// '.' or ','. The other one may then group thousands.
  std::optional<char> decimal = {};
  /// Whether the table's first row names the columns. Without a header they are column1, column2 and so on.
  std::optional<bool> header = {};
  /// How many lines stand above the table.
  std::optional<std::int64_t> skip_lines = {};
  /// How many lines stand below it, such as a row of totals. Blank ones do not count.
  std::int64_t skip_footer = 0;
  /// Skips the row after the header.
  bool units_row = false;
  /// A name that iconv knows, such as "utf-16le" or "windows-1250". A byte-order mark overrules it. With neither, the
  /// file must be UTF-8.
  std::optional<std::string> encoding = {};
  std::optional<DateOrder> date_order = {};
  /// Types by column name. A value that does not fit is an error.
  std::map<std::string, ColumnType> types = {};
  /// More spellings of a missing value, for columns of every type.
  std::vector<std::string> missing = {};
  /// If false, '"' is an ordinary character.
  bool quotes = true;
  /// Reads a blank row as a row of missing values, instead of skipping it.
  bool keep_blank_rows = false;
  /// Reads rows that look like totals or footnotes as data, instead of refusing the file.
  bool keep_totals = false;
  /// Each row starts with a field that the header does not name, as R writes it.
  bool row_names = false;
  /// Inside quotes, `\"` is a quote and `\\` a backslash.
  bool backslash_escapes = false;
  /// Told, on the calling thread, of each decision that might surprise: a title that was skipped, or a column of
  /// numbers that one value turned into text.
  std::function<void(std::string_view)> on_note = print_note;
};

struct CsvColumn {
  std::string name;
  ColumnType type = ColumnType::text;
  std::int64_t missing = 0;
  ColumnDetail detail = {};
};

struct CsvSchema {
  /// Names are distinct and not empty.
  std::vector<CsvColumn> columns;
  std::int64_t rows = 0;
};

/// Reads the whole file, since its last value can decide a column's type.
CsvSchema csv_schema(const std::filesystem::path& path, const CsvOptions& options = {}, const Progress& progress = {});

/// An integer for a column of integers, and otherwise a float.
using ColumnValue = std::variant<std::int64_t, double>;

/// Each float is the true value for the column's int64 or float64 numbers, rounded once.
struct ColumnStats {
  std::string name;
  ColumnType type = ColumnType::floating;
  /// The values that are present.
  std::int64_t count = 0;
  std::int64_t missing = 0;
  double sum = 0;
  /// For a column of integers, every digit of the sum, which may not fit in 64 bits. Otherwise empty.
  std::string integer_sum;
  /// NaN if `count` is 0.
  double mean = 0;
  /// With n - 1 in the denominator. NaN if `count` is below 2.
  double std = 0;
  /// Unset if `count` is 0.
  std::optional<ColumnValue> min;
  std::optional<ColumnValue> max;
  /// How many finite values lie in each of some equal bins, from the least to the greatest of them.
  std::vector<std::int64_t> histogram;
};

struct CsvStats {
  std::int64_t rows = 0;
  /// The integer, float and decimal columns, in the file's order.
  std::vector<ColumnStats> columns;
};

/// Histograms, if `histogram_bins` is not 0, take one more pass over the file.
CsvStats csv_stats(const std::filesystem::path& path, const CsvOptions& options = {}, int histogram_bins = 0,
                   const Progress& progress = {});

/// A file of numbers as a matrix of rows by columns. `dtype` may be `i64`, `f32` or `f64`, and each number is rounded
/// once from its text. By default it is `i64` if every value is an integer and none is missing, and otherwise `f64`.
/// A missing value becomes NaN. An integer that `f64` would round is an error, unless a float type was asked for.
Array load_csv(const std::filesystem::path& path, const CsvOptions& options = {}, std::optional<DType> dtype = {},
               const Device& device = Device::preferred(), const Progress& progress = {});

/// One column of numbers as a vector, by the rules of `load_csv`. The other columns may be of any type.
Array load_csv_column(const std::filesystem::path& path, std::string_view column, const CsvOptions& options = {},
                      std::optional<DType> dtype = {}, const Device& device = Device::preferred(),
                      const Progress& progress = {});

}  // namespace isobit
