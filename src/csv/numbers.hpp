#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "csv/characters.hpp"

namespace isobit::csv {

inline constexpr std::size_t shortest_telephone_number = 7;

struct NumberForm {
  /// It has no fraction or exponent, and is not -0.
  bool whole = true;
  bool leading_zero = false;
  bool grouped = false;
  /// It has a currency or percent sign, or an accountant's minus: $5, 5%, (5), 5-.
  bool has_symbol = false;
  /// It is spelled as telephone numbers or hexadecimal ids are: +4915112345678, 8812e34.
  bool like_code = false;
};

/// Writes a number to `plain` as C spells it, without padding, symbols, a plus sign or marks between thousands.
/// Returns nothing if `text` is no number with that decimal mark.
std::optional<NumberForm> respell_number(std::string_view text, char decimal, std::string& plain);

/// The short word after a number and a space, as in "3 kg". Empty if `text` is not like that.
std::string_view unit_of(std::string_view text);

double double_from_plain(std::string_view plain);
float float_from_plain(std::string_view plain);

/// Whether float64 holds an integer of this size exactly.
inline bool fits_double(std::uint64_t magnitude) {
  return std::countl_zero(magnitude) + std::countr_zero(magnitude) >= 64 - std::numeric_limits<double>::digits;
}
inline std::uint64_t magnitude_of(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

/// The spelling of nearly every number, which needs no copy: an optional minus, digits, perhaps a mark and digits, and
/// perhaps an exponent that is well within the range of float64.
struct SimpleNumber {
  bool negative = false;
  bool has_exponent = false;
  char first_digit = 0;
  /// '.', ',' or 0.
  char mark = 0;
  std::size_t whole_digits = 0;
  std::size_t fraction_digits = 0;
  /// The digits before the exponent as one integer, if there are at most 19.
  std::uint64_t digits = 0;
};

/// Appends the digits at `at` to `value`, and returns where they end. It reads eight bytes at a time, since a loop over
/// single digits ends at a branch that cannot be predicted.
[[gnu::always_inline]] inline const char* scan_digits(const char* at, std::uint64_t& value) {
  static_assert(std::endian::native == std::endian::little);
  static constexpr std::array<std::uint64_t, 9> scales{1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  for (;;) {
    std::uint64_t word = 0;
    std::memcpy(&word, at, sizeof(word));
    word ^= '0' * each_byte;
    // A byte above 9 sets its top bit. Carries spoil only the bytes after the first such one.
    const int count = std::countr_zero(((word + 0x76 * each_byte) | word) & (0x80 * each_byte)) / 8;
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    value = value * scales[count] + ((word * 10000 + (word >> 32)) & 0xffffffff);
    if (count < 8) return at + count;
    at += 8;
  }
}

/// For a field from a `RowScanner` that is not empty. Eight bytes after it can be read, and the first is no digit.
/// Once it is inlined, a caller that ignores the value of the digits does not pay for it.
[[gnu::always_inline]] inline bool scan_simple_number(std::string_view field, SimpleNumber& number) {
  const char* end = field.data() + field.size();
  number.negative = field.front() == '-';
  const char* begin = field.data() + (number.negative ? 1 : 0);
  number.first_digit = *begin;
  const char* at = scan_digits(begin, number.digits);
  number.whole_digits = static_cast<std::size_t>(at - begin);
  if (at == begin) return false;
  if (at == end) return true;
  if (*at == '.' || *at == ',') {
    number.mark = *at;
    begin = at + 1;
    at = scan_digits(begin, number.digits);
    number.fraction_digits = static_cast<std::size_t>(at - begin);
    if (at == end) return true;
  }
  if (to_lower(*at) != 'e' || at + 1 == end) return false;
  ++at;
  number.has_exponent = true;
  begin = at + (*at == '-' || *at == '+' ? 1 : 0);
  const auto length = end - begin;
  if (length < 1 || length > 3 || !is_digit(begin[0]) || !is_digit(end[-1])) return false;
  return length < 3 || (begin[0] < '2' && is_digit(begin[1]));
}

}  // namespace isobit::csv
