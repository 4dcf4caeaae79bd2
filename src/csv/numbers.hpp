#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "csv/characters.hpp"

namespace isobit::csv {

struct NumberForm {
  /// It has no fraction or exponent, and is not -0.
  bool whole = true;
  bool leading_zero = false;
  bool grouped = false;
};

/// Writes a number to `plain` as C spells it, without padding, a plus sign or marks between thousands. Returns nothing
/// if `text` is no number with that decimal mark.
std::optional<NumberForm> respell_number(std::string_view text, char decimal, std::string& plain);

/// For the results of `respell_number`.
std::optional<std::int64_t> integer_from_plain(const std::string& plain);
double double_from_plain(const std::string& plain);
float float_from_plain(const std::string& plain);

/// The spelling of nearly every number, which needs no copy: an optional minus, digits, and perhaps a mark and digits.
struct SimpleNumber {
  bool negative = false;
  char first_digit = 0;
  /// '.', ',' or 0.
  char mark = 0;
  std::size_t whole_digits = 0;
  std::size_t fraction_digits = 0;
  /// All the digits as one integer, if there are at most 19.
  std::uint64_t digits = 0;
};

inline bool scan_simple_number(std::string_view text, SimpleNumber& number) {
  const char* at = text.data();
  const char* end = at + text.size();
  number.negative = at != end && *at == '-';
  at += number.negative ? 1 : 0;
  const auto take_digits = [&] {
    const char* begin = at;
    for (; at != end && is_digit(*at); ++at) number.digits = 10 * number.digits + static_cast<std::uint64_t>(*at - '0');
    return static_cast<std::size_t>(at - begin);
  };
  if (at == end) return false;
  number.first_digit = *at;
  number.whole_digits = take_digits();
  if (at == end) return true;
  if (number.whole_digits == 0 || (*at != '.' && *at != ',')) return false;
  number.mark = *at++;
  number.fraction_digits = take_digits();
  return at == end;
}

}  // namespace isobit::csv
