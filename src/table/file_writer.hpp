#pragma once

#include <functional>
#include <span>
#include <vector>

#include "csv/batch.hpp"
#include "table/format.hpp"

namespace isobit::table {

inline constexpr std::size_t max_text_bytes = std::size_t{16} << 20;

/// Writes a .ibt file from front to back, in bounded memory. The bytes depend on the rows alone, not on how they are
/// cut into batches or on the number of threads.
class FileWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  /// Throws `ValueError` for names that are empty or repeated. `block_rows` overrides the usual size of a block.
  FileWriter(std::vector<ColumnHead> columns, Sink sink, std::size_t block_rows = 0);

  /// Lets each block take its memory at once.
  void expect_rows(std::size_t rows) { rows_to_come_ = rows; }
  /// One batch for each column, all equally long. Values must be in their type's range, and no text longer than
  /// `max_text_bytes`.
  void append(std::span<const csv::ColumnBatch> batches);
  void finish();

 private:
  using Block = std::vector<csv::ColumnBatch>;

  void write_header();
  void write_sealed(std::string bytes);
  std::size_t rows_that_fit(std::span<const csv::ColumnBatch> batches, std::size_t first);
  void write_blocks();

  std::vector<ColumnHead> columns_;
  Sink sink_;
  std::size_t block_rows_;
  std::size_t rows_to_come_ = 0;
  /// Full blocks wait until there is work for every thread. The last one may still grow.
  std::vector<Block> waiting_;
  bool last_is_full_ = true;
  std::size_t block_text_bytes_ = 0;
  std::size_t waiting_bytes_ = 0;
  std::int64_t rows_ = 0;
  std::size_t blocks_ = 0;
  std::uint64_t chain_ = 0;
};

}  // namespace isobit::table
