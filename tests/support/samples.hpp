#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "support/checks.hpp"

// Seeded inputs. They come from the engine's raw bits, which every standard library gives alike.

namespace isobit::test {

using Random = std::mt19937_64;

inline int pick(Random& random, int lowest, int highest) {
  return lowest + static_cast<int>(random() % static_cast<unsigned>(highest - lowest + 1));
}

enum class Flavour : std::uint8_t { ordinary, ties, whole_range, cancelling, tiny, huge, not_finite };
inline constexpr std::array all_flavours{Flavour::ordinary, Flavour::ties, Flavour::whole_range, Flavour::cancelling,
                                         Flavour::tiny,     Flavour::huge, Flavour::not_finite};

template <class T>
T sample(Random& random, Flavour flavour) {
  using Limits = std::numeric_limits<T>;
  const T sign = random() % 2 == 0 ? 1 : -1;
  const T fraction = sign * std::ldexp(static_cast<T>(random() >> (64 - Limits::digits)), -Limits::digits);
  const int lowest = Limits::min_exponent - Limits::digits;
  switch (flavour) {
    case Flavour::ordinary: return std::ldexp(fraction, pick(random, -4, 4));
    // A few bits, about one precision apart, put totals on and beside the midpoints between floats.
    case Flavour::ties: return std::ldexp(sign, -Limits::digits * pick(random, 0, 3) + pick(random, -1, 1));
    case Flavour::tiny: return std::ldexp(fraction, pick(random, lowest, lowest + 2 * Limits::digits));
    case Flavour::huge: return std::ldexp(fraction, pick(random, Limits::max_exponent - 2, Limits::max_exponent));
    case Flavour::not_finite:
      if (random() % 16 == 0) return random() % 4 == 0 ? -Limits::quiet_NaN() : sign * Limits::infinity();
      return random() % 8 == 0 ? 0 : fraction * Limits::max();
    default: return std::ldexp(fraction, pick(random, lowest, Limits::max_exponent));
  }
}

/// Terms that make a sum hard in one way.
template <class T>
std::vector<T> terms(Random& random, Flavour flavour, std::size_t count) {
  std::vector<T> values(count);
  for (T& value : values) value = sample<T>(random, flavour);
  if (flavour == Flavour::cancelling) {
    for (std::size_t i = 2; i + 1 < count; i += 2) values[i] = -values[i + 1];
    for (std::size_t i = 0; i < std::min<std::size_t>(count, 2); ++i) values[i] = sample<T>(random, Flavour::ordinary);
    for (std::size_t i = count; i > 1; --i) std::swap(values[i - 1], values[random() % i]);
  }
  return values;
}

/// Limits and their neighbours, small numbers, and random bit patterns.
template <class T>
std::vector<T> edge_values(std::size_t count) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  if constexpr (std::is_same_v<T, bool>) {
    for (std::size_t i = 0; i < count; ++i) values.push_back(i % 3 == 1);
  } else {
    values = {Limits::lowest(), Limits::max(), Limits::min(), static_cast<T>(Limits::max() - 1)};
    for (const int small : {0, 1, -1, 2, 3, -3, 7, 8, 15, 16, 31, 32, 63, 64, -128, 255})
      values.push_back(static_cast<T>(small));
    if constexpr (std::is_floating_point_v<T>) {
      for (const double real : {-0.0, 0.1, 0.5, -0.5, 1.5, 2.5, -0.9, 127.9, 256.0, 0x1p31, -0x1p31, 3e9, 0x1p32,
                                0x1p63, -0x1p63, 0x1p64}) {
        values.push_back(static_cast<T>(real));
      }
      values.insert(values.end(), {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(),
                                   from_bits<T>(~std::uint64_t{0}), Limits::signaling_NaN()});
    } else {
      // One bit past a tie in f32, which a conversion through f64 would lose.
      values.push_back(static_cast<T>(0x1000001000000001));
    }
    Random random(sizeof(T));
    while (values.size() < count) values.push_back(from_bits<T>(random()));
  }
  return values;
}

}  // namespace isobit::test
