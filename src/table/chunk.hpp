#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "table/format.hpp"

// Reading one column of one block.

namespace isobit::table {

/// What is kept in memory of every chunk of an open file.
struct ChunkHead {
  Encoding encoding = Encoding::offsets;
  std::uint32_t rows = 0;
  std::uint32_t nulls = 0;
  /// The values in its dictionary.
  std::uint32_t entries = 0;
  /// For numbers and dates: the keys of the least and the greatest value, and one that no value has.
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::uint64_t unused_key = 0;
  /// Of the finite floats other than 0.
  int lowest_scale = max_scale;
  int highest_scale = 0;
  std::uint64_t null_symbol = 0;
  std::uint64_t highest_symbol = 0;
  /// The bits of a packed symbol, or of the longest Huffman code.
  int width = 0;
  /// The sum, over its tiles, of the 32-bit words of the longest stream.
  std::uint32_t stream_words = 0;

  [[nodiscard]] bool has_values() const { return nulls < rows; }
  [[nodiscard]] std::uint32_t tiles() const { return (rows + tile_rows - 1) / tile_rows; }
  bool operator==(const ChunkHead&) const = default;
};

/// A chunk whose every field has been checked, except for the symbols themselves.
class Chunk {
 public:
  /// Throws `IoError`. Bytes that are only viewed must outlive it.
  Chunk(std::variant<std::string, std::string_view> bytes, ColumnType type, std::uint32_t rows);
  // The views point into `bytes_`.
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;

  [[nodiscard]] const ChunkHead& head() const { return head_; }
  /// The dictionary, in rising order.
  [[nodiscard]] const std::vector<std::uint64_t>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<std::string_view>& texts() const { return texts_; }
  [[nodiscard]] const std::vector<std::uint8_t>& code_lengths() const { return code_lengths_; }
  [[nodiscard]] std::uint32_t stream_bits(std::size_t stream) const {
    return field_at<std::uint16_t>(stream_bits_, 2 * stream);
  }
  /// The packed symbols, or the streams one after another.
  [[nodiscard]] std::string_view data() const { return data_; }

  [[nodiscard]] bool is_null(std::uint64_t symbol) const { return head_.nulls > 0 && symbol == head_.null_symbol; }
  [[nodiscard]] std::uint64_t key(std::uint64_t symbol) const {
    return head_.encoding == Encoding::offsets ? head_.low + symbol : keys_[symbol];
  }

 private:
  void read_bounds(FieldReader& fields, ColumnType type);
  void read_null_offset(FieldReader& fields);
  void read_dictionary(FieldReader& fields, ColumnType type);
  void read_keys(FieldReader& fields);
  void read_texts(FieldReader& fields);
  void read_streams(FieldReader& fields);

  std::variant<std::string, std::string_view> bytes_;
  ChunkHead head_;
  std::vector<std::uint64_t> keys_;
  std::vector<std::string_view> texts_;
  std::vector<std::uint8_t> code_lengths_;
  std::string_view stream_bits_;
  std::string_view data_;
};

/// What every decoder says of symbols that are out of range, or that do not fill their stream.
inline constexpr std::string_view contradicting_symbols = "its symbols contradict its head";

/// The first row of one of a chunk's streams. The others follow `tile_streams` apart, up to `stream_end`.
constexpr std::size_t stream_start(std::size_t stream) {
  return stream / tile_streams * tile_rows + stream % tile_streams;
}
constexpr std::size_t stream_end(std::size_t stream, std::size_t rows) {
  const std::size_t end = (stream / tile_streams + 1) * tile_rows;
  return end < rows ? end : rows;
}

}  // namespace isobit::table
