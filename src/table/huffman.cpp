#include "table/huffman.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "table/dialect.hpp"
#include "table/format.hpp"

namespace isobit::table {

// By package-merge: each level's list is the symbols and the pairs of the level below, by weight. The cheapest 2n - 2
// of the top list are taken, and a symbol's length is the number of levels at which it is among those taken.
std::vector<std::uint8_t> limited_lengths(std::span<const std::uint32_t> counts, int limit) {
  const std::size_t symbols = counts.size();
  std::vector<std::uint32_t> order(symbols);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t symbol) { return std::pair(counts[symbol], symbol); });

  std::vector<std::vector<bool>> is_symbol(limit);
  std::vector<std::uint64_t> below;
  for (std::vector<bool>& kinds : is_symbol) {
    std::vector<std::uint64_t> list;
    for (std::size_t next = 0, pair = 0; next < symbols || pair + 1 < below.size();) {
      const bool take_symbol =
          pair + 1 >= below.size() || (next < symbols && counts[order[next]] <= below[pair] + below[pair + 1]);
      list.push_back(take_symbol ? counts[order[next]] : below[pair] + below[pair + 1]);
      kinds.push_back(take_symbol);
      next += take_symbol ? 1 : 0;
      pair += take_symbol ? 0 : 2;
    }
    below = std::move(list);
  }

  std::vector<std::uint8_t> lengths(symbols);
  std::ptrdiff_t taken = 2 * std::ssize(order) - 2;
  for (int level = limit - 1; level >= 0; --level) {
    const std::ptrdiff_t lightest = std::count(is_symbol[level].begin(), is_symbol[level].begin() + taken, true);
    for (std::ptrdiff_t k = 0; k < lightest; ++k) ++lengths[order[k]];
    taken = 2 * (taken - lightest);
  }
  return lengths;
}

std::uint64_t coded_bits(std::span<const std::uint32_t> counts, std::span<const std::uint8_t> lengths) {
  std::uint64_t bits = 0;
  for (std::size_t symbol = 0; symbol < counts.size(); ++symbol)
    bits += std::uint64_t{counts[symbol]} * lengths[symbol];
  return bits;
}

bool is_complete_code(std::span<const std::uint8_t> lengths) {
  std::uint64_t covered = 0;
  for (const int length : lengths) {
    if (length < 1 || length > max_huffman_bits) return false;
    covered += std::uint64_t{1} << (max_huffman_bits - length);
  }
  return covered == std::uint64_t{1} << max_huffman_bits;
}

std::vector<std::uint32_t> canonical_codes(std::span<const std::uint8_t> lengths) {
  std::array<std::uint32_t, max_huffman_bits + 1> of_length{};
  for (const int length : lengths) ++of_length[length];
  std::array<std::uint32_t, max_huffman_bits + 1> next{};
  for (int length = 2; length <= max_huffman_bits; ++length)
    next[length] = 2 * (next[length - 1] + of_length[length - 1]);

  std::vector<std::uint32_t> codes;
  codes.reserve(lengths.size());
  for (const int length : lengths) {
    std::uint32_t code = next[length]++;
    // Reverses 16 bits, by swapping ever larger neighbours.
    for (const auto& [shift, mask] : {std::pair(1, 0x5555U), {2, 0x3333U}, {4, 0x0f0fU}, {8, 0x00ffU}}) {
      code = (code & mask) << shift | (code >> shift & mask);
    }
    codes.push_back(code >> (16 - length));
  }
  return codes;
}

void fill_decoding_table(std::span<const std::uint8_t> lengths, std::span<const std::uint32_t> payloads,
                         std::span<std::uint32_t> table) {
  const std::vector<std::uint32_t> codes = canonical_codes(lengths);
  for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) {
    const std::uint32_t entry = payloads[symbol] << table_dialect::IB_ENTRY_SHIFT | lengths[symbol];
    for (std::size_t at = codes[symbol]; at < table.size(); at += std::size_t{1} << lengths[symbol]) table[at] = entry;
  }
}

}  // namespace isobit::table
