#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "isobit/dtype.hpp"

namespace isobit {

inline constexpr std::array all_dtypes{DType::boolean, DType::i8,  DType::i16, DType::i32, DType::i64,
                                       DType::u8,      DType::u16, DType::u32, DType::u64, DType::f32,
                                       DType::f64,     DType::f16, DType::bf16};

/// Programs only load, store, select and cast these. The array layer does the rest in f32.
constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f64 || is_half(dtype); }
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }
constexpr bool is_unsigned_integer(DType dtype) { return dtype >= DType::u8 && dtype <= DType::u64; }
constexpr bool is_integer(DType dtype) { return is_signed_integer(dtype) || is_unsigned_integer(dtype); }

/// The type's name in the dialect: "f32", or "b8" for booleans.
std::string_view dialect_name(DType dtype);

/// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor visitor) {
  switch (dtype) {
    case DType::boolean: return visitor(bool{});
    case DType::i8: return visitor(std::int8_t{});
    case DType::i16: return visitor(std::int16_t{});
    case DType::i32: return visitor(std::int32_t{});
    case DType::i64: return visitor(std::int64_t{});
    case DType::u8: return visitor(std::uint8_t{});
    case DType::u16: return visitor(std::uint16_t{});
    case DType::u32: return visitor(std::uint32_t{});
    case DType::u64: return visitor(std::uint64_t{});
    case DType::f32: return visitor(float{});
    case DType::f16: return visitor(Float16{});
    case DType::bf16: return visitor(BFloat16{});
    case DType::f64: break;
  }
  return visitor(double{});
}

}  // namespace isobit
