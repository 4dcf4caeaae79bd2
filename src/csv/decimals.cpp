#include "csv/decimals.hpp"

#include <fmt/format.h>

#include <cmath>

#include "csv/characters.hpp"
#include "csv/numbers.hpp"

namespace isobit::csv {

std::optional<std::int64_t> Decimal::units_at(int higher_scale) const {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(units, power_of_ten(higher_scale - scale), &result)) return std::nullopt;
  return result;
}

double Decimal::to_double() const { return nearest_quotient(units, power_of_ten(scale)); }

std::string Decimal::text() const {
  std::string digits = fmt::format("{:0{}}", magnitude_of(units), scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return units < 0 ? '-' + digits : digits;
}

std::optional<Decimal> read_decimal(std::string_view plain) {
  std::string digits = take(plain, "-") ? "-" : "";
  digits += take_while(plain, is_digit);
  const std::string_view fraction = take(plain, ".") ? take_while(plain, is_digit) : "";
  const std::optional<std::int16_t> exponent = take(plain, "e") ? number_from<std::int16_t>(plain)
                                               : plain.empty()  ? std::optional<std::int16_t>(0)
                                                                : std::nullopt;
  const std::optional<std::int64_t> units = number_from<std::int64_t>(digits.append(fraction));
  const std::int64_t scale = std::ssize(fraction) - exponent.value_or(0);
  if (!units || !exponent || std::abs(scale) > max_decimal_scale) return std::nullopt;
  const Decimal number{*units, static_cast<int>(scale)};
  if (scale >= 0) return number;
  const std::optional<std::int64_t> whole = number.units_at(0);
  return whole ? std::optional(Decimal{*whole, 0}) : std::nullopt;
}

double nearest_quotient(__int128_t dividend, __int128_t divisor) {
  constexpr __int128_t exact = __int128_t{1} << 53;
  if (dividend == 0 || (dividend >= -exact && dividend <= exact && divisor <= exact)) {
    return static_cast<double>(static_cast<std::int64_t>(dividend)) / static_cast<double>(divisor);
  }
  // Long division to 55 bits or more, with the last one set if anything remains. Converting that is the only rounding.
  __int128_t rest = dividend < 0 ? -dividend : dividend;
  __int128_t quotient = rest / divisor;
  int exponent = 0;
  for (rest %= divisor; quotient < 4 * exact; --exponent) {
    rest *= 2;
    quotient = 2 * quotient + (rest >= divisor ? 1 : 0);
    rest -= rest >= divisor ? divisor : 0;
  }
  const double size = std::ldexp(static_cast<double>(quotient | (rest != 0 ? 1 : 0)), exponent);
  return dividend < 0 ? -size : size;
}

}  // namespace isobit::csv
