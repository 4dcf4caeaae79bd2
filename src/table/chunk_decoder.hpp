#pragma once

#include <memory>
#include <vector>

#include "table/table_file.hpp"

namespace isobit::table {

/// Decodes one column of one block on the host. Any threads may share it. It throws `IoError` for symbols that
/// contradict the chunk's head.
class ChunkDecoder {
 public:
  ChunkDecoder(const TableFile& file, std::size_t block, std::size_t column);

  [[nodiscard]] const Chunk& chunk() const { return *chunk_; }
  /// Replaces `symbols` with those of one tile.
  void decode(std::size_t tile, std::vector<std::uint64_t>& symbols) const;
  [[nodiscard]] std::vector<std::uint64_t> all_symbols() const;

  /// Calls `use(k, symbol)` for `row_at(k)`, for each k below `count`. The rows must not fall.
  template <class RowAt, class Use>
  void for_rows(std::size_t count, const RowAt& row_at, const Use& use) const {
    std::vector<std::uint64_t> symbols;
    for (std::size_t k = 0, tile = SIZE_MAX; k < count; ++k) {
      const std::size_t row = row_at(k);
      if (row / tile_rows != tile) {
        const bool has_few =
            k + few_rows() >= count || static_cast<std::size_t>(row_at(k + few_rows())) / tile_rows != row / tile_rows;
        if (has_few) {
          use(k, symbol_at(row));
          continue;
        }
        decode(tile = row / tile_rows, symbols);
      }
      use(k, symbols[row % tile_rows]);
    }
  }

 private:
  /// Up to so many rows of a tile are quicker to decode one by one.
  [[nodiscard]] std::size_t few_rows() const { return huffman_table_.empty() ? tile_rows / 8 : 8; }
  [[nodiscard]] std::uint64_t symbol_at(std::size_t row) const;
  [[nodiscard]] bool decode_streams(std::size_t tile, std::span<std::uint64_t> symbols) const;

  const TableFile& file_;
  std::size_t block_;
  std::size_t column_;
  std::unique_ptr<const Chunk> chunk_;
  std::vector<std::uint32_t> huffman_table_;
  /// In bits.
  std::vector<std::uint64_t> stream_starts_;
};

}  // namespace isobit::table
