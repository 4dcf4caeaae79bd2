#pragma once

#include <span>
#include <vector>

#include "table/store.hpp"

namespace isobit::table {

/// A scan of a table: first put together, then run.
class Scanner {
 public:
  explicit Scanner(Store& store) : store_(store) {}

  [[nodiscard]] Store& store() const { return store_; }
  [[nodiscard]] TableScan& scan() { return scan_; }
  [[nodiscard]] const TableScan& scan() const { return scan_; }

  /// The scan's number for a column of the table, which it reads from now on.
  int use_column(std::size_t column);
  /// Returns the place of the first.
  int add_constants(std::span<const std::uint64_t> constants);

  /// Scans the whole table, and returns the state. Throws `IoError` if a chunk turns out to be damaged.
  std::vector<std::uint64_t> run(const BufferPtr& output = nullptr);
  /// The same for some blocks of one batch.
  std::vector<std::uint64_t> run(TableBlocks blocks);
  [[nodiscard]] TableBlocks load(std::size_t batch) const { return store_.load(batch, columns_); }

 private:
  [[nodiscard]] BufferPtr fresh_state() const;
  [[nodiscard]] std::vector<std::uint64_t> fetch_state(const Buffer& state) const;

  Store& store_;
  TableScan scan_;
  std::vector<std::size_t> columns_;
};

}  // namespace isobit::table
