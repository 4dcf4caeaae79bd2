#include "table/first_rows.hpp"

#include <algorithm>

#include "table/chunk_decoder.hpp"
#include "table/dialect.hpp"

namespace isobit::table {
namespace {

/// Where a row comes by one key: first by whether it is null, and then by its value.
using Rank = std::pair<bool, std::uint64_t>;
using RankedRow = std::pair<Rank, std::uint32_t>;

/// The highest of the `count` lowest ranks, of more than that many. Higher ones are dropped.
Rank drop_beyond(std::vector<RankedRow>& rows, std::size_t count) {
  std::vector<Rank> ranks(rows.size());
  std::ranges::transform(rows, ranks.begin(), &RankedRow::first);
  std::nth_element(ranks.begin(), ranks.begin() + static_cast<std::ptrdiff_t>(count - 1), ranks.end());
  const Rank last = ranks[count - 1];
  std::erase_if(rows, [&](const RankedRow& row) { return row.first > last; });
  return last;
}

}  // namespace

void keep_first_rows(std::vector<std::uint32_t>& rows, const TableFile& file, std::size_t block,
                     std::span<const SortKey> keys, std::size_t limit) {
  // `rows` holds those that still tie for the places after these.
  std::vector<std::uint32_t> kept;
  for (const SortKey& key : keys) {
    const std::size_t places = limit - kept.size();
    if (rows.size() <= places) break;
    const ChunkDecoder decoder(file, block, key.column);
    const Chunk& chunk = decoder.chunk();
    const bool holds_floats = file.columns()[key.column].type == ColumnType::floating;
    const auto rank_of = [&](std::uint64_t symbol) -> Rank {
      if (chunk.is_null(symbol)) return {!key.nulls_first, 0};
      const std::uint64_t value = holds_floats ? table_dialect::ib_canonical_key(chunk.key(symbol)) : symbol;
      return {key.nulls_first, key.descending ? ~value : value};
    };

    std::vector<RankedRow> leaders;
    Rank last{true, UINT64_MAX};
    std::size_t room = 2 * places + 256;
    decoder.for_rows(
        rows.size(), [&](std::size_t k) { return rows[k]; },
        [&](std::size_t k, std::uint64_t symbol) {
          const Rank rank = rank_of(symbol);
          if (rank > last) return;
          leaders.emplace_back(rank, rows[k]);
          if (leaders.size() < room) return;
          last = drop_beyond(leaders, places);
          room = std::max(room, 2 * leaders.size());
        });
    last = drop_beyond(leaders, places);
    rows.clear();
    for (const auto& [rank, row] : leaders) (rank < last ? kept : rows).push_back(row);
  }
  rows.resize(std::min(rows.size(), limit - kept.size()));
  if (kept.empty()) return;
  rows.insert(rows.end(), kept.begin(), kept.end());
  std::ranges::sort(rows);
}

}  // namespace isobit::table
