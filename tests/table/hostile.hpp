#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "isobit/error.hpp"
#include "table/building.hpp"
#include "table/reseal.hpp"
#include "table/samples.hpp"
#include "table/table_file.hpp"

namespace isobit::test {

/// A file with right checksums that opens, and whose last chunk holds symbols that would lead a trusting kernel astray.
struct HostileFile {
  std::string what;
  std::string bytes;
  std::string query;
};

inline std::vector<HostileFile> hostile_files(std::int64_t block_rows) {
  using std::int64_t;
  using std::uint64_t;
  // Sets the bits of the last chunk's symbols, or of its bytes from `first` to `end`.
  const auto spoiled = [&](ColumnType type, const std::function<Cell(int64_t, uint64_t)>& make, std::size_t first = 0,
                           std::size_t end = 0, char with = '\xff') {
    std::string bytes = table::encode_columns({make_column("x", type, 2 * block_rows, make)}, block_rows);
    const table::TableFile file(bytes);
    const table::ChunkEntry& entry = file.blocks().back().chunks[0];
    if (end == 0) first = (end = entry.size) - file.load_chunk(1, 0)->data().size();
    std::fill_n(bytes.data() + entry.offset + first, end - first, with);
    reseal(bytes);
    return bytes;
  };
  const auto skewed = [](int64_t, uint64_t word) { return static_cast<int64_t>(word % 16 == 0 ? word >> 58 : 0); };
  const auto five_numbers = [](int64_t row, uint64_t) { return row % 5 + (row % 5 == 4 ? 2 : 0); };
  const auto seven_texts = [](int64_t row, uint64_t) { return fmt::format("t{}", row % 7); };
  const auto wide = [](int64_t, uint64_t word) { return static_cast<int64_t>((word >> 8) % 5'000'000'000'000); };
  const auto floats = [](int64_t, uint64_t word) { return static_cast<double>(word >> 8); };
  const std::string grouped = "SELECT x, count(*) FROM t GROUP BY x";
  return {{"streams of the longest code alone", spoiled(ColumnType::integer, skewed), grouped},
          {"offsets beyond the greatest value", spoiled(ColumnType::integer, five_numbers), grouped},
          {"symbols beyond the dictionary", spoiled(ColumnType::text, seven_texts), grouped},
          {"wide offsets beyond the greatest value", spoiled(ColumnType::integer, wide), "SELECT avg(x) FROM t"},
          {"floats beyond their scales",
           spoiled(
               ColumnType::floating,
               [&](int64_t row, uint64_t word) { return row < block_rows ? Cell() : floats(row, word); }, 21, 25, 0),
           "SELECT stddev(x) FROM t"}};
}

}  // namespace isobit::test
