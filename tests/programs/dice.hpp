#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <utility>

namespace isobit::programs {

/// Choices from the engine's raw bits, which every standard library gives alike. Compilers differ in the order in
/// which they evaluate arguments, so no call may have two arguments that draw.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  bool percent(int chance) { return between(0, 99) < chance; }

  /// Both ends included.
  template <class T>
  T between(T lowest, std::type_identity_t<T> highest) {
    return lowest + static_cast<T>(bits() % static_cast<std::uint64_t>(highest - lowest + 1));
  }

  /// From 1 to `highest`, with each number of binary digits as likely as the others.
  std::int64_t magnitude(std::int64_t highest) {
    const std::int64_t power = std::int64_t{1} << (bits() % std::bit_width(static_cast<std::uint64_t>(highest)));
    return between(power, std::min(2 * power - 1, highest));
  }

  template <class Range>
  auto one_of(const Range& choices) {
    return std::data(choices)[bits() % std::size(choices)];
  }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return one_of<std::initializer_list<T>>(choices);
  }

  template <class Range>
  void shuffle(Range& items) {
    for (std::size_t count = items.size(); count > 1; --count) std::swap(items[count - 1], items[bits() % count]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace isobit::programs
