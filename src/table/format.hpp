#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "csv/times.hpp"
#include "io/byte_source.hpp"
#include "isobit/csv.hpp"

// The constants of the .ibt format, which docs/ibt_format.md specifies. None of them may ever change.

namespace isobit::table {

inline constexpr std::string_view file_signature = "\x89IBT\r\n\x1a\n";
inline constexpr std::uint32_t newest_version = 2;

inline constexpr std::size_t max_columns = 16384;
inline constexpr std::size_t max_blocks = std::size_t{1} << 24;
inline constexpr std::int64_t max_rows = std::int64_t{1} << 40;
inline constexpr std::uint32_t max_block_rows = 1U << 20;
inline constexpr std::uint32_t max_chunk_bytes = 1U << 30;

inline constexpr std::uint32_t tile_streams = 32;
inline constexpr std::uint32_t tile_rows = tile_streams * 1024;
inline constexpr int max_huffman_bits = 15;
inline constexpr int max_scale = 2045;

inline constexpr std::size_t max_zone_bytes = 255;

using csv::first_date;
using csv::last_date;

enum class Encoding : std::uint8_t { offsets = 0, dictionary = 1, huffman = 2 };

/// By their numbers in a file. Version 1 has the first four.
inline constexpr ColumnType stored_types[]{ColumnType::integer, ColumnType::floating, ColumnType::date,
                                           ColumnType::text,    ColumnType::boolean,  ColumnType::timestamp,
                                           ColumnType::decimal};
inline constexpr std::size_t types_of_version_1 = 4;

struct ColumnHead {
  std::string name;
  ColumnType type = ColumnType::integer;
  ColumnDetail detail = {};

  /// Whether the detail is one that the type can have.
  [[nodiscard]] bool has_valid_detail() const;
};

/// The values of a type that is held as an integer.
struct ValueRange {
  std::int64_t least;
  std::int64_t greatest;
  /// Such as "a date outside the years 0 to 9999".
  std::string_view outsider;

  [[nodiscard]] bool holds(std::int64_t value) const { return value >= least && value <= greatest; }
};
ValueRange range_of(ColumnType type);

/// XXH3-64.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

/// For hash tables, so that no file can be made to collide in them. No result depends on it.
std::uint64_t process_seed();

constexpr std::uint64_t integer_key(std::int64_t value) {
  return static_cast<std::uint64_t>(value) ^ std::uint64_t{1} << 63;
}
constexpr std::int64_t key_integer(std::uint64_t key) {
  return static_cast<std::int64_t>(key ^ std::uint64_t{1} << 63);
}
std::uint64_t float_key(double value);
double key_float(std::uint64_t key);

template <class T>
void append_field(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Takes fields from the front of some bytes, and throws `IoError` if they run out.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::uint64_t bytes);
  template <class T>
  T take() {
    return field_at<T>(take(sizeof(T)), 0);
  }
  void expect_end() const;

 private:
  std::string_view rest_;
};

}  // namespace isobit::table
