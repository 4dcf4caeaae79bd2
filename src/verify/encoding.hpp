#pragma once

#include <algorithm>
#include <cstdint>

#include "base/dtype_traits.hpp"

namespace isobit {

/// How a type lays out its bits. It uses integers alone, so it does not depend on the arithmetic under test.
struct Encoding {
  explicit Encoding(DType its_dtype)
      : dtype(its_dtype),
        top_bit(std::uint64_t{1} << (8 * item_size(dtype) - 1)),
        fraction_bits(dtype == DType::f64   ? 52
                      : dtype == DType::f32 ? 23
                      : dtype == DType::f16 ? 10
                                            : 7) {}

  /// For floats.
  [[nodiscard]] std::uint64_t infinity() const { return (top_bit - 1) >> fraction_bits << fraction_bits; }
  /// For floats, and the exponent of a normal number.
  [[nodiscard]] std::uint64_t power_of_two(int exponent) const {
    return ((infinity() >> (fraction_bits + 1)) + exponent) << fraction_bits;
  }

  [[nodiscard]] bool is_nan(std::uint64_t bits) const { return is_float(dtype) && (bits & ~top_bit) > infinity(); }

  /// The place of a value that is not NaN among all values of the type. The two zeros share one.
  [[nodiscard]] std::uint64_t rank(std::uint64_t bits) const {
    if (is_float(dtype)) return (bits & top_bit) != 0 ? top_bit - (bits & ~top_bit) : top_bit + bits;
    return is_signed_integer(dtype) ? bits ^ top_bit : bits;
  }

  [[nodiscard]] std::uint64_t steps_between(std::uint64_t a, std::uint64_t b) const {
    return std::max(rank(a), rank(b)) - std::min(rank(a), rank(b));
  }

  DType dtype;
  std::uint64_t top_bit;
  /// For floats.
  int fraction_bits;
};

}  // namespace isobit
