#include "table/column_codes.hpp"

#include <algorithm>

#include "table/bits.hpp"
#include "table/dialect.hpp"

namespace isobit::table {
namespace {

using namespace table_dialect;

std::vector<std::string> distinct_texts(const TableFile& file, std::size_t column) {
  // Sorted runs, each under half as long as the one before, so that a text takes part in few merges.
  std::vector<std::vector<std::string>> runs(1);
  const auto merge_last_two = [&] {
    std::vector<std::string>& a = runs.end()[-2];
    std::vector<std::string>& b = runs.back();
    std::vector<std::string> merged;
    merged.reserve(a.size() + b.size());
    std::set_union(std::make_move_iterator(a.begin()), std::make_move_iterator(a.end()),
                   std::make_move_iterator(b.begin()), std::make_move_iterator(b.end()), std::back_inserter(merged));
    a = std::move(merged);
    runs.pop_back();
  };
  for (std::size_t block = 0; block < file.blocks().size(); ++block) {
    const auto chunk = file.load_chunk(block, column);
    runs.emplace_back(chunk->texts().begin(), chunk->texts().end());
    while (runs.size() > 1 && 2 * runs.back().size() >= runs.end()[-2].size()) merge_last_two();
  }
  while (runs.size() > 1) merge_last_two();
  return std::move(runs[0]);
}

}  // namespace

ColumnCodes::ColumnCodes(const TableFile& file, std::size_t column)
    : ColumnCodes(file.columns()[column].type, file.columns()[column].detail) {
  u64 low = ~u64{0};
  u64 high = 0;
  double without_dictionary = 0;
  for (const BlockEntry& block : file.blocks()) {
    const ChunkHead& head = block.chunks[column].head;
    form.nullable |= head.nulls > 0;
    form.has_packed |= head.encoding != Encoding::huffman;
    form.packed_looks_up |= head.encoding == Encoding::dictionary;
    if (head.encoding == Encoding::huffman) form.longest_huffman = std::max(form.longest_huffman, head.width);
    if (!head.has_values()) continue;
    has_values = true;
    low = std::min(low, head.low);
    high = std::max(high, head.high);
    lowest_scale = std::min(lowest_scale, head.lowest_scale);
    highest_scale = std::max(highest_scale, head.highest_scale);
    distinct = std::max<double>(distinct, head.entries + 1);
    if (head.encoding == Encoding::offsets) without_dictionary += head.rows;
  }
  lowest_scale = std::min(lowest_scale, highest_scale);

  if (type == ColumnType::text) {
    texts = std::make_shared<const Texts>(distinct_texts(file, column));
    highest_code = has_values ? texts->size() - 1 : 0;
    distinct = static_cast<double>(texts->size() + 1);
  } else if (type == ColumnType::floating) {
    highest_code = ~u64{0};
    all_finite = !has_values || (ib_key_is_finite(low) != 0 && ib_key_is_finite(high) != 0);
  } else if (has_values) {
    base = low;
    highest_code = high - low;
  }
  distinct = std::min(distinct + without_dictionary, static_cast<double>(highest_code) + 2);
  form.code_bits = bits_for(std::max(highest_code, highest_code + (form.nullable ? 1 : 0)));
}

void ColumnCodes::store(u64 code, Column& result, std::size_t row) const {
  result.missing[row] = 0;
  if (type == ColumnType::text) {
    result.texts[row] = (*texts)[code];
  } else if (type == ColumnType::floating) {
    result.floats[row] = key_float(code);
  } else {
    result.integers[row] = key_integer(base + code);
  }
}

}  // namespace isobit::table
