#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace isobit::distributed {

/// The digits from `first` to before `end`, where digit k weighs 2^(32 k). An empty window is {0, 0}.
struct Window {
  int first = 0;
  int end = 0;

  [[nodiscard]] int width() const { return end - first; }
  [[nodiscard]] Window joined(Window other) const;
  /// What `Adder::add` touches for a magnitude at that exponent.
  static Window around(int exponent);

  bool operator==(const Window&) const = default;
};

/// An exact number for each output. Digits are signed, so a number has one spelling and is 0 outside the window, which
/// is the narrowest that holds them all.
struct Totals {
  Window window;
  /// Output by output, least significant first.
  std::vector<std::int32_t> digits;

  [[nodiscard]] std::span<const std::int32_t> of(std::int64_t output) const;
  /// The whole part, modulo 2^64.
  [[nodiscard]] std::uint64_t low_word(std::int64_t output) const;
};

/// The narrowest window that holds the nonzero digits of some numbers.
template <class Digit>
Window used_window(const std::vector<Digit>& digits, Window window) {
  const auto is_used = [&](int place) {
    for (std::size_t at = place - window.first; at < digits.size(); at += window.width()) {
      if (digits[at] != 0) return true;
    }
    return false;
  };
  Window used = window;
  while (used.width() > 0 && !is_used(used.first)) ++used.first;
  while (used.width() > 0 && !is_used(used.end - 1)) --used.end;
  return used.width() > 0 ? used : Window{};
}

/// Totals in the making. Each limb has room for 2^30 additions.
class Adder {
 public:
  /// All that is added must lie within `window`.
  Adder(std::int64_t outputs, Window window);

  /// Adds or subtracts `magnitude` * 2^`exponent`.
  void add(std::int64_t output, std::uint64_t magnitude, int exponent, bool negative);
  /// Adds to the outputs from `first_output` on.
  void add(const Totals& totals, std::int64_t first_output = 0);

  /// Adders of one size and window merge by adding these.
  [[nodiscard]] std::span<std::int64_t> limbs() { return limbs_; }

  [[nodiscard]] Totals settle() &&;

 private:
  Window window_;
  std::vector<std::int64_t> limbs_;
};

}  // namespace isobit::distributed
