// Operations on b8, which holds 0 or 1.

IB_FN b8 ib_lowest_b8(void) { return 0; }
IB_FN b8 ib_highest_b8(void) { return 1; }

IB_FN b8 ib_add_b8(b8 a, b8 b) { return (b8)(a | b); }
IB_FN b8 ib_multiply_b8(b8 a, b8 b) { return (b8)(a & b); }
IB_FN b8 ib_minimum_b8(b8 a, b8 b) { return (b8)(a & b); }
IB_FN b8 ib_maximum_b8(b8 a, b8 b) { return (b8)(a | b); }
IB_FN b8 ib_bitwise_and_b8(b8 a, b8 b) { return (b8)(a & b); }
IB_FN b8 ib_bitwise_or_b8(b8 a, b8 b) { return (b8)(a | b); }
IB_FN b8 ib_bitwise_xor_b8(b8 a, b8 b) { return (b8)(a ^ b); }
IB_FN b8 ib_invert_b8(b8 x) { return (b8)(x ^ 1); }
IB_FN b8 ib_abs_b8(b8 x) { return x; }
IB_FN b8 ib_floor_b8(b8 x) { return x; }
IB_FN b8 ib_ceil_b8(b8 x) { return x; }
IB_FN b8 ib_round_b8(b8 x) { return x; }

IB_FN u64 ib_max_key_b8(b8 x) { return x; }
IB_FN u64 ib_min_key_b8(b8 x) { return (u64)(x ^ 1); }

IB_FN b8 ib_from_bits_b8(u8 x) { return x; }
IB_FN b8 ib_from_i32_b8(i32 x) { return (b8)(x != 0); }
IB_FN b8 ib_from_i64_b8(i64 x) { return (b8)(x != 0); }
IB_FN b8 ib_from_u64_b8(u64 x) { return (b8)(x != 0); }
IB_FN b8 ib_from_f32_b8(f32 x) { return (b8)(x != 0); }
#if IB_HAS_F64
IB_FN b8 ib_from_f64_b8(f64 x) { return (b8)(x != 0); }
#endif
