#pragma once

#include <array>
#include <cstdint>

#include "table/cpu/strip_loops.hpp"
#include "table/dialect.hpp"
#include "table/scan_job.hpp"

namespace isobit::cpu {

/// Decodes one tile of a column, a strip at a time.
class TileReader {
 public:
  TileReader(const Buffer& column, const ColumnForm& form, const StripLoops& loops);

  void open(std::int64_t block, std::int64_t tile);
  [[nodiscard]] const table_dialect::IbChunk& chunk() const { return chunk_; }

  /// Only the last strip of a tile may be short.
  void read(int rows);
  [[nodiscard]] const std::uint64_t* codes() const { return codes_.data(); }
  /// 1 for each null of the strip.
  [[nodiscard]] const std::uint8_t* nulls() const { return nulls_.data(); }
  [[nodiscard]] bool has_nulls() const { return (chunk_.flags & table_dialect::IB_CHUNK_HAS_NULLS) != 0; }

  void mark_damaged() { damaged_ = true; }
  /// For a tile that has been read to its end.
  [[nodiscard]] bool found_damage() const;

 private:
  template <int PerWindow>
  int read_whole_windows(int rows);
  void read_huffman(int rows);
  void read_packed(int rows);
  void look_up(int rows);

  const std::uint32_t* words_;
  ColumnForm form_;
  const StripLoops* loops_;
  table_dialect::IbChunk chunk_{};
  /// A Huffman tile's lengths, and the bits read of each stream.
  const std::uint32_t* head_ = nullptr;
  std::array<std::uint32_t, table_dialect::IB_STREAMS> positions_{};
  std::uint64_t next_row_ = 0;
  bool damaged_ = false;
  alignas(64) std::array<std::uint64_t, strip_rows> codes_{};
  std::array<std::uint8_t, strip_rows> nulls_{};
};

}  // namespace isobit::cpu
