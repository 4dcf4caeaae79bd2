#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "isobit/dtype.hpp"

namespace isobit {

/// A plain number. As in NumPy 2 it does not widen the array it meets: an f32 array times 0.1 is f32.
class Scalar {
 public:
  Scalar(float value);
  Scalar(double value);
  template <std::integral T>
  Scalar(T value) : dtype_(std::is_same_v<T, bool> ? DType::boolean : DType::i64), bits_(widen(value)) {
    if (std::is_unsigned_v<T> && bits_ >> 63 != 0) dtype_ = DType::u64;
  }

  /// The type it takes when it meets no array: `boolean`, `i64`, `f64`, or `u64` for an integer from 2^63 up.
  [[nodiscard]] DType dtype() const { return dtype_; }

  /// The value's bit pattern in that type.
  [[nodiscard]] std::uint64_t bits() const { return bits_; }

 private:
  static std::uint64_t widen(std::integral auto value) { return static_cast<std::uint64_t>(+value); }

  DType dtype_;
  std::uint64_t bits_;
};

}  // namespace isobit
