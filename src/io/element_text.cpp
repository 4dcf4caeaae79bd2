#include "io/element_text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/dtype_traits.hpp"
#include "base/float_mode.hpp"
#include "io/shortest_decimal.hpp"

namespace isobit {
namespace {

/// Rewrites unsigned "d.ddde+XX", whose exponent is given, without the exponent.
std::string positional(std::string_view scientific, int exponent) {
  std::string digits(scientific.substr(0, scientific.find('e')));
  std::erase(digits, '.');
  if (exponent < 0) return "0." + std::string(static_cast<std::size_t>(-exponent - 1), '0') + digits;
  const auto whole_digits = static_cast<std::size_t>(exponent) + 1;
  if (digits.size() <= whole_digits) digits.resize(whole_digits + 1, '0');
  return digits.insert(whole_digits, 1, '.');
}

/// From 1e8 in f32 and 1e16 in f64, positional text would pad with zeros that are not the value's digits.
template <class Float>
std::string float_text(Float value, int first_scientific = std::numeric_limits<Float>::max_digits10 - 1) {
  const StandardFloatMode mode;
  if (std::isnan(value)) return "nan";
  const std::string sign = std::signbit(value) ? "-" : "";
  if (std::isinf(value)) return sign + "inf";

  std::array<char, 32> buffer{};
  char* end =
      std::to_chars(buffer.data(), buffer.data() + buffer.size(), std::abs(value), std::chars_format::scientific).ptr;
  const std::string scientific(buffer.data(), end);
  const int exponent = std::stoi(scientific.substr(scientific.find('e') + 1));
  return sign + (exponent < -4 || exponent >= first_scientific ? scientific : positional(scientific, exponent));
}

}  // namespace

std::string element_text(std::span<const std::byte> element, DType dtype) {
  return visit_dtype(dtype, [&]<class T>(T value) -> std::string {
    std::memcpy(static_cast<void*>(&value), element.data(), sizeof(T));
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "True" : "False";
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      return float_text(value);
    } else {
      return float_text(shortest_decimal(value), std::is_same_v<T, Float16> ? 4 : 3);
    }
  });
}

}  // namespace isobit
