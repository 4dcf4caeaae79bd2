#include "table/chunk_decoder.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "table/bits.hpp"
#include "table/dialect.hpp"
#include "table/huffman.hpp"

namespace isobit::table {

ChunkDecoder::ChunkDecoder(const TableFile& file, std::size_t block, std::size_t column)
    : file_(file), block_(block), column_(column), chunk_(file.load_chunk(block, column)) {
  const ChunkHead& head = chunk_->head();
  if (head.encoding != Encoding::huffman) return;
  std::vector<std::uint32_t> numbers(chunk_->code_lengths().size());
  std::iota(numbers.begin(), numbers.end(), 0);
  huffman_table_.resize(std::size_t{1} << head.width);
  fill_decoding_table(chunk_->code_lengths(), numbers, huffman_table_);
  stream_starts_.push_back(0);
  for (std::size_t stream = 0; stream < std::size_t{head.tiles()} * tile_streams; ++stream) {
    stream_starts_.push_back(stream_starts_.back() + (chunk_->stream_bits(stream) + 7) / 8 * 8);
  }
}

// The streams advance in turn, so that no step waits for the one before.
bool ChunkDecoder::decode_streams(std::size_t tile, std::span<std::uint64_t> symbols) const {
  const std::string_view data = chunk_->data();
  const int width = std::min(chunk_->head().width, max_huffman_bits);
  const std::uint64_t* starts = &stream_starts_[tile * tile_streams];
  std::array<std::uint64_t, tile_streams> positions{};
  std::copy_n(starts, tile_streams, positions.begin());
  for (std::size_t row = 0; row < symbols.size(); ++row) {
    std::uint64_t& position = positions[row % tile_streams];
    const std::uint32_t entry = huffman_table_[bits_at(data, position, width)];
    symbols[row] = entry >> table_dialect::IB_ENTRY_SHIFT;
    position += entry & 31;
  }
  for (std::size_t k = 0; k < tile_streams; ++k) {
    if (positions[k] - starts[k] != chunk_->stream_bits(tile * tile_streams + k)) return false;
  }
  return true;
}

void ChunkDecoder::decode(std::size_t tile, std::vector<std::uint64_t>& symbols) const {
  const ChunkHead head = chunk_->head();
  const std::size_t first = tile * tile_rows;
  symbols.resize(std::min<std::size_t>(tile_rows, head.rows - first));
  if (head.encoding == Encoding::huffman) {
    if (decode_streams(tile, symbols)) return;
  } else {
    const std::string_view data = chunk_->data();
    std::uint64_t position = first * head.width;
    std::uint64_t highest = 0;
    for (std::uint64_t& symbol : symbols) {
      symbol = bits_at(data, position, head.width);
      highest = std::max(highest, symbol);
      position += head.width;
    }
    if (highest <= head.highest_symbol) return;
  }
  file_.throw_damaged(block_, column_, contradicting_symbols);
}

std::uint64_t ChunkDecoder::symbol_at(std::size_t row) const {
  const ChunkHead& head = chunk_->head();
  if (head.encoding != Encoding::huffman) {
    const std::uint64_t symbol = bits_at(chunk_->data(), row * head.width, head.width);
    if (symbol > head.highest_symbol) file_.throw_damaged(block_, column_, contradicting_symbols);
    return symbol;
  }
  // The stream is read to its end, since only that shows damage.
  const std::size_t stream = row / tile_rows * tile_streams + row % tile_streams;
  std::uint64_t position = stream_starts_[stream];
  std::uint64_t symbol = 0;
  for (std::size_t at = stream_start(stream); at < stream_end(stream, head.rows); at += tile_streams) {
    const std::uint32_t entry =
        huffman_table_[bits_at(chunk_->data(), position, std::min(head.width, max_huffman_bits))];
    if (at == row) symbol = entry >> table_dialect::IB_ENTRY_SHIFT;
    position += entry & 31;
  }
  if (position - stream_starts_[stream] != chunk_->stream_bits(stream))
    file_.throw_damaged(block_, column_, contradicting_symbols);
  return symbol;
}

std::vector<std::uint64_t> ChunkDecoder::all_symbols() const {
  std::vector<std::uint64_t> symbols(chunk_->head().rows);
  for_rows(symbols.size(), std::identity(), [&](std::size_t row, std::uint64_t symbol) { symbols[row] = symbol; });
  return symbols;
}

}  // namespace isobit::table
