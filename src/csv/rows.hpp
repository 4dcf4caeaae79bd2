#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "csv/batch.hpp"
#include "isobit/csv.hpp"

namespace isobit::csv {

struct ReadRequest {
  /// Distinct positions in the schema. Unset means all.
  std::optional<std::vector<std::size_t>> columns = {};
  /// Rounds floats that are read from text once to float32, and hands them out widened.
  bool single_precision = false;
  /// Called on the calling thread, with bytes of the file as stored.
  Progress progress = {};
  /// Hands out a table's NaN as a value. Otherwise it is missing, as in CSV.
  bool keep_nan = false;
};

/// A file of typed columns, CSV or a table, that can be read any number of times in bounded memory.
class Rows {
 public:
  /// Calls that overlap differ in `slot`, which is below `slots()`.
  using Consumer = std::function<void(const Batch&, std::size_t slot)>;

  Rows() = default;
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  /// What messages call the file.
  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual const CsvSchema& schema() const = 0;
  /// Why a column is text, such as "line 7 holds 'abc'".
  [[nodiscard]] virtual std::string why_text(std::size_t column) const = 0;

  /// `consume` runs on any threads, and gets the batches in any order.
  virtual void read_unordered(const Consumer& consume, const ReadRequest& request) = 0;
  [[nodiscard]] virtual std::size_t slots() const = 0;
};

/// The position of the column with each name, or else of the only one that differs from it in case alone. The
/// `IoError` lists the names that there are.
std::vector<std::size_t> find_columns(std::span<const CsvColumn> columns, std::span<const std::string> names);

/// What `options.types` says of each column.
std::vector<std::optional<ColumnType>> demanded_types(std::span<const CsvColumn> columns, const CsvOptions& options);

}  // namespace isobit::csv
