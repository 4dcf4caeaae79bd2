#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace isobit::table {

/// The lengths of an optimal prefix code with none longer than `limit`, for 2 to 2^limit symbols.
std::vector<std::uint8_t> limited_lengths(std::span<const std::uint32_t> counts, int limit);

std::uint64_t coded_bits(std::span<const std::uint32_t> counts, std::span<const std::uint8_t> lengths);

/// Whether the lengths, each from 1 to 15, leave no bit string without a code, and none with two.
bool is_complete_code(std::span<const std::uint8_t> lengths);

/// The canonical code of each symbol, with its first bit lowest.
std::vector<std::uint32_t> canonical_codes(std::span<const std::uint8_t> lengths);

/// For a complete code and every string of `longest` bits: the length of the code that starts it, and above
/// IB_ENTRY_SHIFT that symbol's payload.
void fill_decoding_table(std::span<const std::uint8_t> lengths, std::span<const std::uint32_t> payloads,
                         std::span<std::uint32_t> table);

}  // namespace isobit::table
