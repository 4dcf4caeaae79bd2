#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isobit/arrow.hpp"
#include "isobit/csv.hpp"
#include "isobit/scalar.hpp"

// Compressed tables that a device queries without unpacking them. docs/tables.md gives the SQL, and docs/ibt_format.md
// the file. A damaged file gives an `IoError` that names the block, and a query that is refused a `ValueError`.

namespace isobit {

namespace table {
class Store;
}

/// A column in host memory. The vector for its type has an entry for each row, and the other two are empty.
struct Column {
  std::string name;
  ColumnType type = ColumnType::integer;
  /// For every type but floats and text, as `ColumnType` says.
  std::vector<std::int64_t> integers = {};
  std::vector<double> floats = {};
  std::vector<std::string> texts = {};
  /// 1 where the value is null, and is given as 0 or empty text. A result has an entry for each row; input without
  /// nulls may leave this empty.
  std::vector<std::uint8_t> missing = {};
  ColumnDetail detail = {};

  [[nodiscard]] std::int64_t size() const;
};

struct QueryResult {
  std::int64_t rows = 0;
  std::vector<Column> columns;
};

struct TableColumn {
  std::string name;
  ColumnType type = ColumnType::integer;
  std::int64_t missing = 0;
  /// What the column takes in the file, with its dictionaries.
  std::uint64_t bytes = 0;
  /// Those that its blocks use, of "huffman", "dictionary", "packed" and "raw".
  std::vector<std::string> encodings = {};
  ColumnDetail detail = {};
};

struct NamedArray {
  std::string name;
  Array values;
  /// Booleans, true where the value is null.
  std::optional<Array> missing = {};
};

struct TableOptions {
  /// The most device memory for the table and the groups of a query. What does not fit streams through the device on
  /// each query. 0 means three quarters of a GPU's memory, or half of the host's.
  std::uint64_t memory_bytes = 0;
  /// Follows the reading of a file.
  Progress progress = {};
};

/// An immutable table. A column goes to the device, still compressed, when it is first used, and stays there. Cheap to
/// copy, and safe to use from several threads.
class Table {
 public:
  /// Opens a .ibt file, checks all of it, and keeps it open.
  static Table open(const std::filesystem::path& path, const Device& device = Device::preferred(),
                    const TableOptions& options = {});

  /// Packs a CSV file into host memory. A .ibt file is opened instead.
  static Table from_csv(const std::filesystem::path& path, const CsvOptions& csv_options = {},
                        const Device& device = Device::preferred(), const TableOptions& options = {});

  /// The columns must be equally long and have distinct names. Dates and timestamps must lie in the years
  /// 0 to 9999.
  static Table from_columns(const std::vector<Column>& columns, const Device& device = Device::preferred(),
                            const TableOptions& options = {});

  /// A table on the device of the first array. Each has one axis. Integers and booleans make integer columns, and
  /// floats are widened to float64. A NaN is a value, not a null.
  static Table from_arrays(const std::vector<NamedArray>& columns, const TableOptions& options = {});

  /// Packs Arrow's record batches into host memory, one at a time, and releases the stream, even if it throws. A type
  /// or a value that a table cannot hold gives a `ValueError` that names its column.
  static Table from_arrow(ArrowArrayStream* stream, const Device& device = Device::preferred(),
                          const TableOptions& options = {});

  /// For the library's own use.
  explicit Table(std::shared_ptr<table::Store> store);

  [[nodiscard]] const Device& device() const;
  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] const std::vector<TableColumn>& columns() const;
  [[nodiscard]] std::int64_t blocks() const;
  /// The size of the table as a file.
  [[nodiscard]] std::uint64_t bytes() const;
  /// The device memory that its columns hold now.
  [[nodiscard]] std::uint64_t resident_bytes() const;

  /// Runs one SELECT statement, in which any name after FROM means this table.
  [[nodiscard]] QueryResult query(std::string_view sql) const;

  /// Decodes a column on the device: floats and decimals as `f64`, text as `i64` positions in `dictionary(name)`, and
  /// the others as their `i64`. A null becomes `fill`. Without one it is NaN in `f64`, -1 for text, and else an error.
  [[nodiscard]] Array column(std::string_view name, const std::optional<Scalar>& fill = {}) const;
  /// Booleans, true where the column is null.
  [[nodiscard]] Array missing(std::string_view name) const;
  /// The distinct values of a text column, in the order of their bytes.
  [[nodiscard]] std::vector<std::string> dictionary(std::string_view name) const;

  /// The bits per row that an ideal code for each block of the column would take, without its dictionary.
  [[nodiscard]] double entropy(std::string_view name) const;

  /// Writes a .ibt file, which appears whole or not at all. It refuses the file that the table came from, and a name
  /// that promises another format.
  void save(const std::filesystem::path& path, const Progress& progress = {}) const;
  /// Writes every row as CSV, in the same way and in bounded memory. The name may ask for .tsv, and for .gz.
  void save_csv(const std::filesystem::path& path, const Progress& progress = {}) const;

  /// Makes `stream` give every row, decoding a block at a time. It keeps the table alive until it is released.
  void to_arrow(ArrowArrayStream* stream) const;

 private:
  std::shared_ptr<table::Store> store_;
};

/// Converts a CSV file to a .ibt file in bounded memory. The output is written as by `Table::save`.
void pack(const std::filesystem::path& csv, const std::filesystem::path& output, const CsvOptions& options = {},
          const Progress& progress = {});

/// The same for what `Table::from_arrow` takes. `progress` is given rows, and a total of 0.
void pack(ArrowArrayStream* stream, const std::filesystem::path& output, const Progress& progress = {});

/// Makes `stream` give the rows of a result, which it shares until it is released.
void to_arrow(const std::shared_ptr<const QueryResult>& result, ArrowArrayStream* stream);

/// One query on what `Table::from_csv` gives. Of a CSV file it packs only the columns that the statement uses.
QueryResult query_file(const std::filesystem::path& path, std::string_view sql, const CsvOptions& csv_options = {},
                       const Device& device = Device::preferred(), const TableOptions& options = {});

/// Throws the `ValueError` that `Table::query` would for a statement outside the subset, before any table is read.
void check_sql(std::string_view sql);

/// Whether `path` is a regular file that starts as a .ibt file does.
bool is_table_file(const std::filesystem::path& path);

/// A value as CSV spells it, without quotes: "-3", "1.0", "2024-02-29", "true". A null gives empty text.
std::string cell_text(const Column& column, std::int64_t row);

/// The result as CSV with a header. `guard_formulas` puts an apostrophe before text that a spreadsheet would run, and
/// `on_note` is told if it did.
std::string to_csv(const QueryResult& result, bool guard_formulas = true,
                   const std::function<void(std::string_view)>& on_note = print_note);

}  // namespace isobit
