#pragma once

#include <span>
#include <vector>

#include "table/store.hpp"
#include "table/value.hpp"

namespace isobit::table {

/// The words that a scan has left, in host memory.
using ScanState = std::shared_ptr<const std::uint64_t>;

/// A scan of a table: first put together, then run.
class Scanner {
 public:
  explicit Scanner(Store& store) : store_(store) {}

  [[nodiscard]] Store& store() const { return store_; }
  [[nodiscard]] TableScan& scan() { return scan_; }
  [[nodiscard]] const TableScan& scan() const { return scan_; }
  [[nodiscard]] FormulaBuilder& builder() { return builder_; }

  [[nodiscard]] Value column(std::size_t column);
  /// Unlike the whole value, this reads no dictionary.
  [[nodiscard]] Term is_null(std::size_t column);
  /// For an expression whose names have been looked up.
  [[nodiscard]] Value bind(const Expression& expression);

  /// Comes before anything else is bound, whose checks then apply only to the rows that pass.
  void set_filter(Term passes);
  void set_filter(const std::optional<Expression>& where);
  /// If false, the scan must not be run.
  [[nodiscard]] bool rows_can_pass() const { return rows_can_pass_; }

  /// Its place among the scan's values.
  int use(const Value& value);
  /// Ends the binding, for groups or for a word from each row.
  void finish_values() { set_formula(outputs_); }
  void set_formula(std::span<const Term> outputs);
  /// Returns the place of the first.
  int add_constants(std::span<const std::uint64_t> constants);

  /// Scans the whole table, and returns the state. Throws `IoError` if a chunk turns out to be damaged, and
  /// `ValueError` if a row fails a check.
  ScanState run(const BufferPtr& output = nullptr);
  /// The same for some blocks of one batch.
  ScanState run(TableBlocks blocks);
  [[nodiscard]] TableBlocks load(std::size_t batch, std::size_t joined = 1);

 private:
  int use_column(std::size_t column);
  [[nodiscard]] Formula take_formula(std::span<const Term> outputs);
  [[nodiscard]] BufferPtr fresh_state() const;
  [[nodiscard]] ScanState fetch_state(const BufferPtr& state) const;

  Store& store_;
  TableScan scan_;
  FormulaBuilder builder_;
  bool rows_can_pass_ = true;
  std::vector<Term> outputs_;
  std::vector<std::size_t> columns_;
};

}  // namespace isobit::table
