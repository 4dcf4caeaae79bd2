#include "io/shortest_decimal.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <string>

#include "base/float_mode.hpp"

namespace isobit {
namespace {

namespace dialect {
#include "dialect/all_types.h"
}

double parse(const std::string& text) {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

template <auto Widen, auto Narrow>
double search(std::uint16_t bits) {
  const StandardFloatMode mode;
  // Volatile, so that the compiler cannot move the conversion across the changes of mode.
  const volatile float narrow = Widen(bits);
  const double value = narrow;
  if (!std::isfinite(value) || value == 0) return value;
  for (int decimals = 0;; ++decimals) {
    const std::string text = fmt::format("{:.{}e}", value, decimals);
    const double nearest = parse(text);
    if (Narrow(nearest) == bits) return nearest;
    // The gap above a power of two is twice that below, so the next decimal away from zero may still read back.
    const double step = parse(fmt::format("1e{}", std::stoi(text.substr(text.find('e') + 1)) - decimals));
    const double further = parse(fmt::format("{:.{}e}", nearest + std::copysign(step, value), decimals));
    if (Narrow(further) == bits) return further;
  }
}

}  // namespace

double shortest_decimal(Float16 value) {
  return search<dialect::ib_from_f16_f32, dialect::ib_from_f64_f16>(value.bits);
}
double shortest_decimal(BFloat16 value) {
  return search<dialect::ib_from_bf16_f32, dialect::ib_from_f64_bf16>(value.bits);
}

}  // namespace isobit
