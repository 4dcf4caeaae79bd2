#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "csv/name_index.hpp"
#include "io/input_file.hpp"
#include "table/chunk.hpp"

namespace isobit::table {

struct ChunkEntry {
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint64_t checksum = 0;
  ChunkHead head = {};
};

struct BlockEntry {
  std::int64_t first_row = 0;
  std::uint32_t rows = 0;
  std::vector<ChunkEntry> chunks = {};
};

/// A .ibt file on disk or in memory, checked from end to end when it is opened. Any thread may read it.
class TableFile {
 public:
  TableFile(const std::filesystem::path& path, const Progress& progress);
  /// Takes over a file that is open at its start.
  TableFile(std::string name, Descriptor file, const Progress& progress);
  explicit TableFile(std::string bytes);

  /// What messages call it.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<ColumnHead>& columns() const { return columns_; }
  [[nodiscard]] const csv::NameIndex& names() const { return names_; }
  [[nodiscard]] const std::vector<BlockEntry>& blocks() const { return blocks_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Reads and checks a chunk again, since the file may have changed.
  [[nodiscard]] std::unique_ptr<const Chunk> load_chunk(std::size_t block, std::size_t column) const;
  [[noreturn]] void throw_damaged(std::size_t block, std::size_t column, std::string_view reason) const;

  /// Hands over the whole file, checking each chunk on the way.
  void copy(const std::function<void(std::string_view)>& sink, const Progress& progress) const;

 private:
  [[nodiscard]] std::string prefix() const;
  template <class Work>
  auto naming_chunk(std::size_t block, std::size_t column, const Work& work) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t bytes) const;
  [[nodiscard]] std::string read_chunk(const ChunkEntry& entry) const;
  /// These two give bytes that last until the next call of either.
  std::string_view peek(std::uint64_t bytes);
  std::string_view read_sealed(std::uint64_t bytes);
  void index(const Progress& progress);
  void read_header();
  bool read_block_head(BlockEntry& block);
  void check_remaining_heads();
  void check_chunks(const Progress& progress);

  std::string name_;
  std::unique_ptr<InputFile> file_;
  std::string memory_;
  std::uint64_t size_ = 0;

  std::uint64_t position_ = 0;
  std::uint64_t chain_ = 0;
  std::size_t heads_read_ = 0;
  std::string window_;
  std::uint64_t window_start_ = 0;
  std::vector<ColumnHead> columns_;
  csv::NameIndex names_;
  std::vector<BlockEntry> blocks_;
  std::int64_t rows_ = 0;
};

}  // namespace isobit::table
