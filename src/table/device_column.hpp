#pragma once

#include "runtime/backend.hpp"
#include "table/column_codes.hpp"

// Lays chunks out as table/kernels/layout.h describes. Whatever a file's symbols are, a scan of the result stays within
// its buffer, because every place and size in it is computed here from heads that have been checked.

namespace isobit::table {

struct BlockRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// At least the bytes that a chunk takes on a device.
std::uint64_t device_bytes(const ChunkHead& head);

class DeviceColumn {
 public:
  /// The blocks may take at most 2^32 words.
  DeviceColumn(const TableFile& file, std::size_t column, const ColumnCodes& codes, BlockRange blocks);

  [[nodiscard]] std::uint64_t bytes() const { return 4 * (places_.back() + padding_words_); }
  /// Gives those bytes in order. This must outlive it.
  [[nodiscard]] ChunkWriter writer() const;

 private:
  [[nodiscard]] const ChunkHead& head(std::size_t k) const;
  [[nodiscard]] std::vector<std::uint32_t> descriptors() const;
  [[nodiscard]] std::vector<std::uint32_t> contents(BlockRange part) const;

  const TableFile& file_;
  std::size_t column_;
  const ColumnCodes& codes_;
  BlockRange blocks_;
  /// Where each chunk starts, and then where the last one ends.
  std::vector<std::uint64_t> places_;
  std::uint64_t padding_words_;
};

}  // namespace isobit::table
