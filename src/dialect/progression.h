// The values of a range, from integers alone: any ends, any length, and no need of f64.

#ifndef IB_PROGRESSION_H
#define IB_PROGRESSION_H

// Value i is (a * (divisor - (i & a_fades)) + b * i) / divisor, with i and the divisor below 2^60. Each of a and b is a
// sign, 64 bits and a power of two.
typedef struct {
  i64 a_is_negative, a_bits, a_exponent;
  i64 b_is_negative, b_bits, b_exponent;
  // All ones, or 0.
  i64 a_fades;
  i64 divisor;
  // (2^128 - 1) / d - 2^64, where d is the divisor shifted to the top of 64 bits.
  i64 reciprocal;
  // For values on their way to a narrower type.
  i64 to_odd;
} IbProgression;

// (high * 2^64 + low) * 2^exponent, with a sign.
typedef struct {
  u64 high, low;
  i32 exponent;
  i32 is_negative;
} IbWide;

// What is shifted out sets the last bit, so that an inexact number never looks exact.
IB_FN IbWide ib_wide_shift_right(IbWide x, i32 count) {
  x.exponent += count;
  if (count >= 64) {
    x.low = x.high | (x.low != 0 ? 1 : 0);
    x.high = 0;
    count = count < 127 ? count - 64 : 63;
  }
  if (count <= 0) return x;
  x.low = x.high << (64 - count) | x.low >> count | (x.low << (64 - count) != 0 ? 1 : 0);
  x.high >>= count;
  return x;
}

// Sets the top bit. Zero gets an exponent below all others.
IB_FN IbWide ib_wide_normalise(IbWide x) {
  if (x.high == 0) {
    x.exponent = x.low == 0 ? -10000 : x.exponent - 64;
    x.high = x.low;
    x.low = 0;
  }
  const i32 count = x.high == 0 ? 0 : ib_leading_zeros(x.high);
  x.high = x.high << count | x.low >> 1 >> (63 - count);
  x.low <<= count;
  x.exponent -= count;
  return x;
}

IB_FN IbWide ib_wide_product(i64 is_negative, i64 bits, i64 exponent, i64 weight) {
  const IbWide x = {ib_multiply_high((u64)bits, (u64)weight), (u64)bits * (u64)weight, (i32)exponent, (i32)is_negative};
  return ib_wide_normalise(x);
}

// For normalised numbers of up to 124 bits. Those that can cancel lose nothing in the shift.
IB_FN IbWide ib_wide_sum(IbWide x, IbWide y) {
  const i32 top = (x.exponent > y.exponent ? x.exponent : y.exponent) + 1;
  x = ib_wide_shift_right(x, top - x.exponent);
  y = ib_wide_shift_right(y, top - y.exponent);
  if (x.is_negative == y.is_negative) {
    x.low += y.low;
    x.high += y.high + (x.low < y.low ? 1 : 0);
    return ib_wide_normalise(x);
  }
  const i32 y_is_larger = y.high > x.high || (y.high == x.high && y.low > x.low) ? 1 : 0;
  IbWide larger = y_is_larger != 0 ? y : x;
  const IbWide smaller = y_is_larger != 0 ? x : y;
  larger.high -= smaller.high + (larger.low < smaller.low ? 1 : 0);
  larger.low -= smaller.low;
  return ib_wide_normalise(larger);
}

// The leading 64 bits of value i, in `high`. `low` says whether more follow.
IB_FN IbWide ib_nth_wide(i64 i, IbProgression p) {
  IbWide x = ib_wide_sum(ib_wide_product(p.a_is_negative, p.a_bits, p.a_exponent, p.divisor - (i & p.a_fades)),
                         ib_wide_product(p.b_is_negative, p.b_bits, p.b_exponent, i));
  if (x.high == 0) x.is_negative = 0;
  const i32 spare = ib_leading_zeros((u64)p.divisor);
  const u64 divisor = (u64)p.divisor << spare;
  x = ib_wide_shift_right(x, x.high >= divisor ? 1 : 0);

  // Moeller and Granlund's division by a reciprocal: an estimate, and at most one step either way.
  const u64 fraction = (u64)p.reciprocal * x.high + x.low;
  u64 quotient = ib_multiply_high((u64)p.reciprocal, x.high) + x.high + (fraction < x.low ? 2 : 1);
  u64 rest = x.low - quotient * divisor;
  quotient -= rest > fraction ? 1 : 0;
  rest += rest > fraction ? divisor : 0;
  x.high = quotient + (rest >= divisor ? 1 : 0);
  x.low = rest != 0 && rest != divisor ? 1 : 0;
  x.exponent += spare - 64;
  return x;
}

// The bits of a float of `width` bits.
IB_FN u64 ib_nth_bits(i64 i, IbProgression p, i32 width, i32 precision, i32 lowest_exponent, u64 infinity) {
  IbWide x = ib_nth_wide(i, p);
  const i32 to_subnormal = lowest_exponent - 64 - x.exponent;
  x = ib_wide_shift_right(x, to_subnormal > 64 - precision ? to_subnormal : 64 - precision);
  const u64 odd = x.high | (x.low != 0 ? 1 : 0);
  const u64 nearest = x.high + ((x.low | (x.high & 1)) > (u64)1 << 63 ? 1 : 0);
  const u64 bits = ((u64)(x.exponent + 64 - lowest_exponent) << (precision - 1)) + (p.to_odd != 0 ? odd : nearest);
  return (bits < infinity ? bits : infinity) | (u64)x.is_negative << (width - 1);
}

IB_FN f32 ib_nth_value_f32(i64 i, IbProgression p) {
  return ib_from_bits_f32((u32)ib_nth_bits(i, p, 32, IB_PRECISION_f32, IB_LOWEST_EXPONENT_f32, IB_INFINITY_BITS_f32));
}

#if IB_HAS_F64
IB_FN f64 ib_nth_value_f64(i64 i, IbProgression p) {
  return ib_from_bits_f64(ib_nth_bits(i, p, 64, IB_PRECISION_f64, IB_LOWEST_EXPONENT_f64, IB_INFINITY_BITS_f64));
}
#endif

// For values below 2^64 in size. Negative ones wrap.
IB_FN u64 ib_nth_floor_u64(i64 i, IbProgression p) {
  IbWide x = ib_nth_wide(i, p);
  x = ib_wide_shift_right(x, -64 - x.exponent);
  return x.is_negative != 0 ? 0 - x.high - (x.low != 0 ? 1 : 0) : x.high;
}
IB_FN u32 ib_nth_floor_u32(i64 i, IbProgression p) { return (u32)ib_nth_floor_u64(i, p); }

#endif
