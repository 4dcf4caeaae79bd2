#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace isobit {

/// The type of an array's elements. A `boolean` is one byte that holds 0 or 1. Arithmetic on the half types, `f16` and
/// `bf16`, goes through f32.
enum class DType : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, f16, bf16 };

/// NumPy's name for the type: "bool", "int8", "float32", "bfloat16".
std::string_view dtype_name(DType dtype);

/// The type with that NumPy name, if there is one.
std::optional<DType> dtype_from_name(std::string_view name);

/// Bytes per element.
std::size_t item_size(DType dtype);

/// The type that NumPy 2 gives to a combination of two arrays. `f16` with `bf16` gives `f32`.
DType promote_types(DType a, DType b);

/// The bits of a half-precision element, for moving it to or from the host. `astype` converts values.
struct Float16 {
  std::uint16_t bits = 0;
};
struct BFloat16 {
  std::uint16_t bits = 0;
};

/// A built-in type that arrays can hold.
template <class T>
concept Arithmetic = (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> || std::is_same_v<T, double>;

/// A C++ type that arrays can hold.
template <class T>
concept Element = Arithmetic<T> || std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// The `DType` of a C++ type.
template <Element T>
inline constexpr DType dtype_of = [] {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (!Arithmetic<T>) {
    return std::is_same_v<T, Float16> ? DType::f16 : DType::bf16;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::f32 : DType::f64;
  } else {
    constexpr int doublings = int{sizeof(T) > 1} + int{sizeof(T) > 2} + int{sizeof(T) > 4};
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? DType::i8 : DType::u8) + doublings);
  }
}();

}  // namespace isobit
