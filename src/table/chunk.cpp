#include "table/chunk.hpp"

#include <algorithm>
#include <utility>

#include "isobit/error.hpp"
#include "table/bits.hpp"
#include "table/huffman.hpp"

namespace isobit::table {
namespace {

using std::uint32_t;
using std::uint64_t;

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw IoError(std::string(otherwise));
}

}  // namespace

Chunk::Chunk(std::variant<std::string, std::string_view> bytes, ColumnType type, uint32_t rows)
    : bytes_(std::move(bytes)) {
  FieldReader fields(std::visit([](std::string_view view) { return view; }, bytes_));
  head_.rows = rows;
  head_.encoding = fields.take<Encoding>();
  require(head_.encoding <= Encoding::huffman, "its encoding is unknown");
  head_.nulls = fields.take<uint32_t>();
  require(head_.nulls <= rows, "it has more nulls than rows");
  if (type != ColumnType::text && head_.has_values()) read_bounds(fields, type);

  if (head_.encoding == Encoding::offsets) {
    require(type != ColumnType::text && head_.has_values(), "it lacks a dictionary");
    read_null_offset(fields);
  } else {
    read_dictionary(fields, type);
  }
  if (head_.encoding == Encoding::huffman) {
    read_streams(fields);
  } else {
    head_.width = bits_for(head_.highest_symbol);
    data_ = fields.take(packed_bytes(rows, head_.width));
  }
  fields.expect_end();
}

void Chunk::read_bounds(FieldReader& fields, ColumnType type) {
  head_.low = fields.take<uint64_t>();
  head_.high = fields.take<uint64_t>();
  require(head_.low <= head_.high, "its least value exceeds its greatest");
  if (const ValueRange range = range_of(type);
      !range.holds(key_integer(head_.low)) || !range.holds(key_integer(head_.high))) {
    throw IoError("it has " + std::string(range.outsider));
  }
  if (type != ColumnType::floating) return;
  head_.lowest_scale = fields.take<std::uint16_t>();
  head_.highest_scale = fields.take<std::uint16_t>();
  require(head_.lowest_scale <= max_scale && head_.highest_scale <= max_scale, "its scales are out of range");
}

void Chunk::read_null_offset(FieldReader& fields) {
  head_.highest_symbol = head_.high - head_.low;
  if (head_.nulls == 0) return;
  head_.null_symbol = fields.take<uint64_t>();
  require(head_.null_symbol == 0 || head_.null_symbol - 1 <= head_.highest_symbol, "its null symbol is out of range");
  head_.highest_symbol = std::max(head_.highest_symbol, head_.null_symbol);
}

void Chunk::read_dictionary(FieldReader& fields, ColumnType type) {
  head_.entries = fields.take<uint32_t>();
  require(head_.entries <= head_.rows - head_.nulls && (head_.entries > 0) == head_.has_values(),
          "its dictionary's size does not fit its rows");
  head_.null_symbol = head_.entries;
  head_.highest_symbol = head_.entries - (head_.nulls > 0 ? 0 : 1);
  if (type == ColumnType::text) {
    read_texts(fields);
  } else if (head_.has_values()) {
    read_keys(fields);
  }
}

void Chunk::read_keys(FieldReader& fields) {
  const int width = bits_for(head_.high - head_.low);
  const std::string_view offsets = fields.take(packed_bytes(head_.entries, width));
  for (uint64_t k = 0; k < head_.entries; ++k) {
    const uint64_t key = head_.low + bits_at(offsets, k * width, width);
    require(k == 0 ? key == head_.low : key > keys_.back(), "its dictionary is out of order");
    keys_.push_back(key);
    head_.unused_key += key == head_.unused_key ? 1 : 0;
  }
  require(keys_.back() == head_.high, "its dictionary does not end with its greatest value");
}

void Chunk::read_texts(FieldReader& fields) {
  const int width = fields.take<std::uint8_t>();
  require(width <= 30, "its texts are too long");
  const std::string_view sizes = fields.take(packed_bytes(head_.entries, width));
  for (uint64_t k = 0; k < head_.entries; ++k) {
    const std::string_view text = fields.take(bits_at(sizes, k * width, width));
    require(k == 0 || text > texts_.back(), "its dictionary is out of order");
    texts_.push_back(text);
  }
}

void Chunk::read_streams(FieldReader& fields) {
  const std::string_view lengths = fields.take(packed_bytes(head_.highest_symbol + 1, 4));
  code_lengths_.resize(head_.highest_symbol + 1);
  for (std::size_t k = 0; k < code_lengths_.size(); ++k)
    code_lengths_[k] = static_cast<std::uint8_t>(bits_at(lengths, 4 * k, 4));
  require(is_complete_code(code_lengths_), "its Huffman code is not complete");
  head_.width = std::ranges::max(code_lengths_);
  require(1U << head_.width <= 4 * head_.rows, "its Huffman codes are too long for its rows");

  stream_bits_ = fields.take(2 * tile_streams * head_.tiles());
  uint64_t bytes = 0;
  uint32_t longest = 0;
  for (std::size_t stream = 0; stream < stream_bits_.size() / 2; ++stream) {
    const std::size_t rows = (stream_end(stream, head_.rows) + tile_streams - 1 - stream_start(stream)) / tile_streams;
    const uint32_t bits = stream_bits(stream);
    require(bits >= rows && bits <= rows * head_.width, "a stream's length does not fit its rows");
    bytes += (bits + 7) / 8;
    longest = std::max(longest, (bits + 31) / 32);
    if (stream % tile_streams == tile_streams - 1) head_.stream_words += std::exchange(longest, 0);
  }
  data_ = fields.take(bytes);
}

}  // namespace isobit::table
