// Moves and casts of f16 and bf16, after the operations of f32. Every cast to them rounds once, to nearest with ties to
// even, and gives the canonical NaN. Only the cast from f64 needs f64.

IB_FN f32 ib_from_bf16_f32(bf16 x) { return ib_from_bits_f32((u32)x << 16); }

IB_FN bf16 ib_from_f32_bf16(f32 x) {
#ifdef IB_HAS_NATIVE_BF16
  return (bf16)min((i32)ib_native_to_bf16(x), 0x7fc0);
#else
  const u32 bits = ib_bits_f32(x);
  return (bf16)(x != x ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
#endif
}

// May change the bits of a NaN, which a program never shows.
IB_FN f32 ib_from_f16_f32(f16 x) {
#ifdef IB_HAS_NATIVE_F16
  return ib_native_from_f16(x);
#else
  const u32 size = (u32)(x & 0x7fff) << 13;
  const u32 normal = size + (size >= 0x0f800000U ? 224U << 23 : 112U << 23);
  // Not by scaling an f32 subnormal, which some processors do slowly.
  const u32 subnormal = ib_bits_f32(ib_from_bits_f32(size + (113U << 23)) - 0x1p-14f);
  return ib_from_bits_f32((size < 0x00800000U ? subnormal : normal) | (u32)(x & 0x8000) << 16);
#endif
}

IB_FN f16 ib_from_f32_f16(f32 x) {
#ifdef IB_HAS_NATIVE_F16
  return (f16)min((i32)ib_native_to_f16(x), 0x7e00);
#else
  const f32 size = ib_abs_f32(x);
  const u32 bits = ib_bits_f32(size);
  const u32 normal = (bits - (112U << 23) + 0xfffU + (bits >> 13 & 1)) >> 13;
  // The last bit of 0.5 weighs as much as the smallest f16, so the addition does the rounding.
  const u32 subnormal = ib_bits_f32(size + 0.5f) - ib_bits_f32(0.5f);
  const u32 rounded = size < 0x1p-14f ? subnormal : normal < 0x7c00U ? normal : 0x7c00U;
  return (f16)(x != x ? 0x7e00U : rounded | (ib_bits_f32(x) >> 16 & 0x8000U));
#endif
}

// Wider types go through an f32 that is rounded to odd.
IB_FN f32 ib_odd_from_u64(u64 x) {
  const i32 dropped = 40 - ib_leading_zeros(x | 0x800000U);
  const u64 kept = x >> dropped;
  return (f32)((i32)kept | (kept << dropped != x ? 1 : 0)) * ib_power_of_two_f32(dropped);
}
IB_FN f32 ib_odd_from_i64(i64 x) {
  const f32 size = ib_odd_from_u64(x < 0 ? 0 - (u64)x : (u64)x);
  return x < 0 ? -size : size;
}

IB_FN f16 ib_from_i32_f16(i32 x) { return ib_from_f32_f16((f32)x); }  // inexact only far beyond overflow
IB_FN f16 ib_from_i64_f16(i64 x) { return ib_from_f32_f16((f32)x); }
IB_FN f16 ib_from_u64_f16(u64 x) { return ib_from_f32_f16((f32)x); }
IB_FN bf16 ib_from_i32_bf16(i32 x) { return ib_from_f32_bf16(ib_odd_from_i64(x)); }
IB_FN bf16 ib_from_i64_bf16(i64 x) { return ib_from_f32_bf16(ib_odd_from_i64(x)); }
IB_FN bf16 ib_from_u64_bf16(u64 x) { return ib_from_f32_bf16(ib_odd_from_u64(x)); }

#if IB_HAS_F64
IB_FN f32 ib_odd_from_f64(f64 x) {
  const f32 nearest = (f32)x;
  return ib_make_odd_f32(nearest, (b8)(x > nearest), (b8)(x < nearest));
}
IB_FN f16 ib_from_f64_f16(f64 x) { return ib_from_f32_f16(ib_odd_from_f64(x)); }
IB_FN bf16 ib_from_f64_bf16(f64 x) { return ib_from_f32_bf16(ib_odd_from_f64(x)); }
#endif

IB_FN f16 ib_from_bits_f16(u16 x) { return x; }
IB_FN bf16 ib_from_bits_bf16(u16 x) { return x; }
IB_FN f16 ib_where_f16(b8 condition, f16 a, f16 b) { return condition != 0 ? a : b; }
IB_FN bf16 ib_where_bf16(b8 condition, bf16 a, bf16 b) { return condition != 0 ? a : b; }
