#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace isobit::csv {

inline constexpr int max_decimal_scale = 18;

/// For an exponent from 0 to `max_decimal_scale`.
constexpr std::int64_t power_of_ten(int exponent) { return exponent == 0 ? 1 : 10 * power_of_ten(exponent - 1); }

/// units / 10^scale
struct Decimal {
  std::int64_t units = 0;
  int scale = 0;

  /// The units at a scale that is no lower, unless they need more than 64 bits.
  [[nodiscard]] std::optional<std::int64_t> units_at(int higher_scale) const;
  /// The nearest one.
  [[nodiscard]] double to_double() const;
  /// With all `scale` places: -0.50.
  [[nodiscard]] std::string text() const;

  bool operator==(const Decimal&) const = default;
};

/// Reads a number as C spells it, with as many places as it has. Nothing if a `Decimal` cannot hold it.
std::optional<Decimal> read_decimal(std::string_view plain);

/// The true quotient, rounded once. The divisor is positive, and both are below 2^126 in size.
double nearest_quotient(__int128_t dividend, __int128_t divisor);

}  // namespace isobit::csv
