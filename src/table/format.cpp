#include "table/format.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "csv/decimals.hpp"
#include "isobit/error.hpp"
#include "table/dialect.hpp"

namespace isobit::table {

bool ColumnHead::has_valid_detail() const {
  return detail.scale >= 0 && detail.scale <= (type == ColumnType::decimal ? csv::max_decimal_scale : 0) &&
         detail.zone.size() <= (type == ColumnType::timestamp ? max_zone_bytes : 0) &&
         std::ranges::all_of(detail.zone, [](char c) { return c > ' ' && c <= '~'; }) &&
         (!detail.dictionary || type == ColumnType::text);
}

ValueRange range_of(ColumnType type) {
  if (type == ColumnType::date) return {first_date, last_date, "a date outside the years 0 to 9999"};
  if (type == ColumnType::boolean) return {0, 1, "a boolean other than 0 or 1"};
  if (type != ColumnType::timestamp) return {INT64_MIN, INT64_MAX, "a number beyond 64 bits"};
  return {csv::first_timestamp, csv::last_timestamp, "a timestamp outside the years 0 to 9999"};
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t process_seed() {
  static const std::uint64_t seed = table_dialect::ib_mix(std::chrono::steady_clock::now().time_since_epoch().count(),
                                                          reinterpret_cast<std::uintptr_t>(&process_seed));
  return seed;
}

std::uint64_t float_key(double value) { return table_dialect::ib_float_key(std::bit_cast<std::uint64_t>(value)); }
double key_float(std::uint64_t key) { return std::bit_cast<double>(table_dialect::ib_float_bits(key)); }

std::string_view FieldReader::take(std::uint64_t bytes) {
  if (bytes > rest_.size()) throw IoError("it is shorter than its fields require");
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(bytes);
  return taken;
}

void FieldReader::expect_end() const {
  if (!rest_.empty()) throw IoError("it is longer than its fields require");
}

}  // namespace isobit::table
