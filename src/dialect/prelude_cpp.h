// The dialect's spellings in C++. Include it inside a namespace, after <cstdint>.

using b8 = std::uint8_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using f32 = float;
using f64 = double;

// Static, so that the linker never swaps in a copy built for another instruction set.
#define IB_FN [[maybe_unused, gnu::always_inline]] static inline
// For long code that few values reach.
#define IB_COLD_FN [[maybe_unused, gnu::noinline]] static
#define IB_TABLE [[maybe_unused]] static const
#define IB_UNROLL _Pragma("GCC unroll 16")
#define IB_LOCAL
#define IB_HAS_F64 1

IB_FN u32 ib_bits_f32(f32 x) { return __builtin_bit_cast(u32, x); }
IB_FN u64 ib_bits_f64(f64 x) { return __builtin_bit_cast(u64, x); }
IB_FN f32 ib_from_bits_f32(u32 x) { return __builtin_bit_cast(f32, x); }
IB_FN f64 ib_from_bits_f64(u64 x) { return __builtin_bit_cast(f64, x); }
IB_FN i32 ib_leading_zeros(u64 nonzero) { return __builtin_clzll(nonzero); }
IB_FN u64 ib_multiply_high(u64 a, u64 b) { return static_cast<u64>(static_cast<__uint128_t>(a) * b >> 64); }

IB_FN f32 ib_fma_f32(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
IB_FN f32 ib_sqrt_f32(f32 x) { return __builtin_sqrtf(x); }
IB_FN f32 ib_abs_f32(f32 x) { return __builtin_fabsf(x); }
IB_FN f32 ib_floor_f32(f32 x) { return __builtin_floorf(x); }
IB_FN f32 ib_ceil_f32(f32 x) { return __builtin_ceilf(x); }
IB_FN f32 ib_round_f32(f32 x) { return __builtin_rintf(x); }

IB_FN f64 ib_fma_f64(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
IB_FN f64 ib_sqrt_f64(f64 x) { return __builtin_sqrt(x); }
IB_FN f64 ib_abs_f64(f64 x) { return __builtin_fabs(x); }
IB_FN f64 ib_floor_f64(f64 x) { return __builtin_floor(x); }
IB_FN f64 ib_ceil_f64(f64 x) { return __builtin_ceil(x); }
IB_FN f64 ib_round_f64(f64 x) { return __builtin_rint(x); }
