#include "table/device_column.hpp"

#include <algorithm>
#include <cstring>

#include "base/thread_pool.hpp"
#include "isobit/error.hpp"
#include "table/bits.hpp"
#include "table/dialect.hpp"
#include "table/huffman.hpp"

namespace isobit::table {
namespace {

using namespace table_dialect;

static_assert(tile_streams == IB_STREAMS && tile_rows == IB_TILE_ROWS);

constexpr u64 descriptor_words = sizeof(IbChunk) / sizeof(u32);
/// The host lays out about this much at a time.
constexpr u64 part_words = 4 << 20;

/// To whole cache lines of a GPU.
constexpr u64 aligned(u64 words) { return (words + IB_STREAMS - 1) / IB_STREAMS * IB_STREAMS; }

/// The parts of a chunk, in words from its start, where its lookup table is.
struct ChunkLayout {
  ChunkLayout(const ChunkHead& head, bool huffman_looks_up)
      : looks_up(head.encoding == Encoding::dictionary || (head.encoding == Encoding::huffman && huffman_looks_up)),
        decoding_table(looks_up ? 2 * (head.highest_symbol + 1) : 0) {
    if (head.encoding == Encoding::huffman) {
      data = decoding_table + (u64{1} << head.width);
      first_tile = aligned(data + head.tiles());
      end = first_tile + u64{IB_STREAMS} * (head.tiles() + head.stream_words);
    } else {
      data = aligned(decoding_table);
      end = aligned(data + (u64{head.rows} * head.width + 31) / 32 + IB_PACKED_PADDING);
    }
  }

  bool looks_up;
  u64 decoding_table;
  u64 data = 0;
  u64 first_tile = 0;
  u64 end = 0;
};

u64 null_code(const ChunkHead& head, const ColumnCodes& codes) {
  if (head.encoding == Encoding::offsets) return head.low - codes.base + head.null_symbol;
  return codes.highest_code != ~u64{0} ? codes.highest_code + 1 : head.unused_key;
}

std::vector<u64> symbol_codes(const Chunk& chunk, const ColumnCodes& codes) {
  std::vector<u64> result;
  result.reserve(chunk.head().highest_symbol + 1);
  for (const u64 key : chunk.keys()) result.push_back(key - codes.base);
  std::ptrdiff_t place = 0;
  for (const std::string_view text : chunk.texts()) {
    const Texts& all = *codes.texts;
    place = std::lower_bound(all.begin() + place, all.end(), text) - all.begin();
    if (place == std::ssize(all)) throw IoError("the file has changed since it was opened");
    result.push_back(place);
  }
  if (chunk.head().nulls > 0) result.push_back(null_code(chunk.head(), codes));
  return result;
}

/// `words` is the chunk's start, which has the place `place` in the buffer.
void interleave_streams(const Chunk& chunk, const ChunkLayout& layout, u64 place, u32* words) {
  const char* bytes = chunk.data().data();
  u64 start = layout.first_tile;
  for (std::size_t tile = 0; tile < chunk.head().tiles(); ++tile) {
    words[layout.data + tile] = static_cast<u32>(place + start);
    u64 longest = 0;
    for (std::size_t stream = 0; stream < IB_STREAMS; ++stream) {
      const u32 bits = chunk.stream_bits(tile * IB_STREAMS + stream);
      u32* to = words + start + stream;
      *to = bits;
      std::size_t left = (bits + 7) / 8;
      for (; left >= 4; left -= 4, bytes += 4) std::memcpy(to += IB_STREAMS, bytes, 4);
      if (left > 0) std::memcpy(to + IB_STREAMS, bytes, left);
      bytes += left;
      longest = std::max<u64>(longest, (bits + 31) / 32);
    }
    start += IB_STREAMS * (1 + longest);
  }
}

void lay_out(const Chunk& chunk, const ColumnCodes& codes, u64 place, u32* words) {
  const ChunkHead& head = chunk.head();
  const ChunkLayout layout(head, codes.form.huffman_looks_up());
  const std::vector<u64> lookup = head.encoding == Encoding::offsets ? std::vector<u64>() : symbol_codes(chunk, codes);
  if (layout.looks_up) std::memcpy(words, lookup.data(), lookup.size() * sizeof(u64));
  if (head.encoding != Encoding::huffman) {
    std::ranges::copy(chunk.data(), reinterpret_cast<char*>(words + layout.data));
    return;
  }
  std::vector<u32> payloads(lookup.size());
  for (std::size_t k = 0; k < lookup.size(); ++k) payloads[k] = static_cast<u32>(layout.looks_up ? k : lookup[k]);
  fill_decoding_table(chunk.code_lengths(), payloads, {words + layout.decoding_table, std::size_t{1} << head.width});
  interleave_streams(chunk, layout, place, words);
}

}  // namespace

u64 device_bytes(const ChunkHead& head) { return sizeof(u32) * (descriptor_words + ChunkLayout(head, true).end); }

DeviceColumn::DeviceColumn(const TableFile& file, std::size_t column, const ColumnCodes& codes, BlockRange blocks)
    : file_(file),
      column_(column),
      codes_(codes),
      blocks_(blocks),
      places_{aligned(blocks.count * descriptor_words)},
      // The last stream may consist of longest codes, whatever length it declares, and a reader is three words ahead.
      padding_words_(u64{IB_STREAMS} * (IB_STREAM_ROWS * codes.form.longest_huffman / 32 + 4)) {
  for (std::size_t k = 0; k < blocks.count; ++k) {
    places_.push_back(places_.back() + ChunkLayout(head(k), codes.form.huffman_looks_up()).end);
  }
}

const ChunkHead& DeviceColumn::head(std::size_t k) const {
  return file_.blocks()[blocks_.first + k].chunks[column_].head;
}

std::vector<u32> DeviceColumn::descriptors() const {
  std::vector<u32> words(places_[0]);
  for (std::size_t k = 0; k < blocks_.count; ++k) {
    const ChunkHead& source = head(k);
    const ChunkLayout layout(source, codes_.form.huffman_looks_up());
    const IbChunk chunk{.base = source.low - codes_.base,
                        .highest_symbol = source.highest_symbol,
                        .null_code = null_code(source, codes_),
                        .first_row = file_.blocks()[blocks_.first + k].first_row,
                        .rows = source.rows,
                        .flags = (source.encoding == Encoding::huffman ? u32{IB_CHUNK_HUFFMAN} : 0) |
                                 (layout.looks_up ? u32{IB_CHUNK_LOOKS_UP} : 0) |
                                 (source.nulls > 0 ? u32{IB_CHUNK_HAS_NULLS} : 0),
                        .width = static_cast<u32>(source.width),
                        .decoding_table = static_cast<u32>(places_[k] + layout.decoding_table),
                        .lookup = static_cast<u32>(places_[k]),
                        .data = static_cast<u32>(places_[k] + layout.data)};
    std::memcpy(words.data() + k * descriptor_words, &chunk, sizeof chunk);
  }
  return words;
}

std::vector<u32> DeviceColumn::contents(BlockRange part) const {
  const u64 start = places_[part.first];
  std::vector<u32> words(places_[part.first + part.count] - start);
  parallel_for(static_cast<i64>(part.count), available_cpus(), [&](i64 k) {
    const u64 place = places_[part.first + k];
    lay_out(*file_.load_chunk(blocks_.first + part.first + k, column_), codes_, place, words.data() + (place - start));
  });
  return words;
}

ChunkWriter DeviceColumn::writer() const {
  return [this, words = descriptors(), sent = std::size_t{0}, part = BlockRange()](std::span<std::byte> piece) mutable {
    while (!piece.empty()) {
      if (sent == words.size() * sizeof(u32)) {
        part = {part.first + part.count, 0};
        while (part.first + part.count < blocks_.count &&
               places_[part.first + part.count] - places_[part.first] < part_words) {
          ++part.count;
        }
        words = part.count > 0 ? contents(part) : std::vector<u32>(padding_words_);
        sent = 0;
      }
      const std::span<const std::byte> unsent = std::as_bytes(std::span(words)).subspan(sent);
      const std::size_t count = std::min(piece.size(), unsent.size());
      parallel_copy(piece.data(), unsent.data(), count);
      piece = piece.subspan(count);
      sent += count;
    }
  };
}

}  // namespace isobit::table
