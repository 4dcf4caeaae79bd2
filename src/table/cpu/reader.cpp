#include "table/cpu/reader.hpp"

#include <algorithm>
#include <cstring>

namespace isobit::cpu {
namespace {

using namespace table_dialect;

static_assert(strip_rows % IB_STREAMS == 0);

/// At least 32 bits of a stream, from `position` on.
u64 window_at(const u32* stream, u32 position) {
  const u32* at = stream + std::size_t{position / 32} * IB_STREAMS;
  return (u64{at[IB_STREAMS]} << 32 | at[0]) >> position % 32;
}

u64 load_unaligned(const unsigned char* at) {
  u64 value = 0;
  std::memcpy(&value, at, sizeof value);
  return value;
}

}  // namespace

TileReader::TileReader(const Buffer& column, const ColumnForm& form, const StripLoops& loops)
    : words_(static_cast<const u32*>(column.handle)), form_(form), loops_(&loops) {}

void TileReader::open(i64 block, i64 tile) {
  std::memcpy(&chunk_, words_ + block * (sizeof(IbChunk) / sizeof(u32)), sizeof(IbChunk));
  head_ = (chunk_.flags & IB_CHUNK_HUFFMAN) != 0 ? words_ + words_[chunk_.data + tile] : nullptr;
  positions_.fill(0);
  next_row_ = tile * IB_TILE_ROWS;
  damaged_ = false;
  nulls_.fill(0);
}

/// The streams are independent, so the processor overlaps the loads of one with those of the next.
template <int PerWindow>
int TileReader::read_whole_windows(int rows) {
  const u32* table = words_ + chunk_.decoding_table;
  const u32* streams = head_ + IB_STREAMS;
  const u64 mask = (u64{1} << chunk_.width) - 1;
  int row = 0;
  for (; row + PerWindow * IB_STREAMS <= rows; row += PerWindow * IB_STREAMS) {
    u64* codes = codes_.data() + row;
    for (std::size_t stream = 0; stream < IB_STREAMS; ++stream) {
      u64 window = window_at(streams + stream, positions_[stream]);
      u32 lengths = 0;
      IB_UNROLL
      for (std::size_t k = 0; k < PerWindow; ++k) {
        const u32 entry = table[window & mask];
        codes[k * IB_STREAMS + stream] = entry >> IB_ENTRY_SHIFT;
        window >>= entry & 63;
        lengths += entry;
      }
      positions_[stream] += lengths & 63;
    }
  }
  return row;
}

void TileReader::read_huffman(int rows) {
  int row = chunk_.width <= 5    ? read_whole_windows<6>(rows)
            : chunk_.width <= 8  ? read_whole_windows<4>(rows)
            : chunk_.width <= 10 ? read_whole_windows<3>(rows)
                                 : read_whole_windows<2>(rows);
  for (; row < rows; ++row) {
    u32& position = positions_[row % IB_STREAMS];
    const u64 window = window_at(head_ + IB_STREAMS + row % IB_STREAMS, position);
    const u32 entry = words_[chunk_.decoding_table + (window & ((u64{1} << chunk_.width) - 1))];
    codes_[row] = entry >> IB_ENTRY_SHIFT;
    position += entry & 31;
  }
  if (form_.huffman_looks_up()) look_up(rows);
}

void TileReader::read_packed(int rows) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(words_ + chunk_.data);
  const bool looks_up = (chunk_.flags & IB_CHUNK_LOOKS_UP) != 0;
  damaged_ |= !loops_->unpack(codes_.data(), bytes + next_row_ / 8 * chunk_.width, static_cast<int>(chunk_.width),
                              chunk_.highest_symbol, looks_up ? 0 : chunk_.base, rows);
  if (looks_up) look_up(rows);
}

void TileReader::look_up(int rows) {
  const auto* lookup = reinterpret_cast<const unsigned char*>(words_ + chunk_.lookup);
  for (int row = 0; row < rows; ++row) codes_[row] = load_unaligned(lookup + codes_[row] * sizeof(u64));
}

void TileReader::read(int rows) {
  if (head_ != nullptr) {
    read_huffman(rows);
  } else {
    read_packed(rows);
  }
  next_row_ += rows;
  if (!has_nulls()) return;
  const u64 null_code = chunk_.null_code;
  for (int row = 0; row < rows; ++row) nulls_[row] = static_cast<u8>(codes_[row] == null_code);
}

bool TileReader::found_damage() const {
  return damaged_ || (head_ != nullptr && !std::equal(positions_.begin(), positions_.end(), head_));
}

}  // namespace isobit::cpu
