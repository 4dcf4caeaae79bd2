// Operations on the float type IB_T. They may return any NaN: a program passes computed values through ib_canonical
// wherever their bits can be seen.

#define IB_U IB_BITS_OF(IB_T)

IB_FN IB_T IB(ib_add_)(IB_T a, IB_T b) { return a + b; }
IB_FN IB_T IB(ib_subtract_)(IB_T a, IB_T b) { return a - b; }
IB_FN IB_T IB(ib_multiply_)(IB_T a, IB_T b) { return a * b; }
IB_FN IB_T IB(ib_divide_)(IB_T a, IB_T b) { return a / b; }
IB_FN IB_T IB(ib_negative_)(IB_T x) { return -x; }
IB_FN IB_T IB(ib_sign_)(IB_T x) { return x > 0 ? (IB_T)1 : x < 0 ? (IB_T)-1 : IB(ib_abs_)(x); }

IB_FN IB_T IB(ib_nan_)(void) { return IB(ib_from_bits_)(IB(IB_NAN_BITS_)); }
IB_FN IB_T IB(ib_infinity_)(void) { return IB(ib_from_bits_)(IB(IB_INFINITY_BITS_)); }
IB_FN IB_T IB(ib_lowest_)(void) { return -IB(ib_infinity_)(); }
IB_FN IB_T IB(ib_highest_)(void) { return IB(ib_infinity_)(); }
IB_FN b8 IB(ib_isnan_)(IB_T x) { return (b8)(x != x); }
IB_FN b8 IB(ib_isfinite_)(IB_T x) { return (b8)(IB(ib_abs_)(x) < IB(ib_infinity_)()); }

// Selects among integers, since a compiler may take one NaN for as good as another.
IB_FN IB_T IB(ib_canonical_)(IB_T x) { return IB(ib_from_bits_)(x != x ? IB(IB_NAN_BITS_) : IB(ib_bits_)(x)); }

IB_FN IB_T IB(ib_copysign_)(IB_T magnitude, IB_T sign) {
  return IB(ib_from_bits_)((IB(ib_bits_)(magnitude) & ~IB(IB_SIGN_BIT_)) | (IB(ib_bits_)(sign) & IB(IB_SIGN_BIT_)));
}

// Rounds value + rest to odd, given that value is its nearest float. Rounding that to a type at least two bits
// narrower gives what one rounding of value + rest would.
IB_FN IB_T IB(ib_make_odd_)(IB_T value, b8 rest_is_positive, b8 rest_is_negative) {
  const IB_U bits = IB(ib_bits_)(value);
  const IB_U toward_zero = ((bits & IB(IB_SIGN_BIT_)) != 0 ? rest_is_positive : rest_is_negative) != 0 ? 1 : 0;
  return IB(ib_from_bits_)((rest_is_positive | rest_is_negative) != 0 ? (bits - toward_zero) | 1 : bits);
}

// a * b + c rounded to odd, for operands that were widened from a half type. Their product has so few bits that the
// larger term less the result is exact, even where the product itself would overflow. One that underflows is too small
// to reach a tie of either half type.
IB_FN IB_T IB(ib_fma_to_odd_)(IB_T a, IB_T b, IB_T c) {
  const IB_T nearest = IB(ib_fma_)(a, b, c);
  const IB_T rest =
      IB(ib_abs_)(a * b) > IB(ib_abs_)(c) ? IB(ib_fma_)(a, b, -nearest) + c : IB(ib_fma_)(a, b, c - nearest);
  return IB(ib_make_odd_)(nearest, (b8)(rest > 0), (b8)(rest < 0));
}

// The rounding error of sum = a + b. Exact unless a step overflows, and then not finite.
IB_FN IB_T IB(ib_sum_error_)(IB_T a, IB_T b, IB_T sum) {
  const IB_T b_part = IB_SPARE_SUBTRACT(sum, a);
  return IB_SPARE_SUBTRACT(a, sum - b_part) + IB_SPARE_SUBTRACT(b, b_part);
}

// Exact, for exponents of normal numbers.
IB_FN IB_T IB(ib_power_of_two_)(i32 exponent) {
  const i32 bias = 2 - IB(IB_LOWEST_EXPONENT_) - IB(IB_PRECISION_);
  return IB(ib_from_bits_)((IB_U)(exponent + bias) << (IB(IB_PRECISION_) - 1));
}

// A finite magnitude is significand * 2^(scale + IB_LOWEST_EXPONENT).
IB_FN i32 IB(ib_scale_)(IB_T x) {
  const i32 field = (i32)((IB(ib_bits_)(x) & ~IB(IB_SIGN_BIT_)) >> (IB(IB_PRECISION_) - 1));
  return field > 0 ? field - 1 : 0;
}
IB_FN u64 IB(ib_significand_)(IB_T x) {
  return (IB(ib_bits_)(x) & ~IB(IB_SIGN_BIT_)) - ((IB_U)IB(ib_scale_)(x) << (IB(IB_PRECISION_) - 1));
}

// NaN if either is NaN; -0 is below +0. Equal values differ at most in the sign bit.
IB_FN IB_T IB(ib_minimum_)(IB_T a, IB_T b) {
  const IB_T tied = IB(ib_from_bits_)(IB(ib_bits_)(a) | IB(ib_bits_)(b));
  const IB_T other = a == b ? tied : b;
  return ((a < b) | (a != a)) ? a : other;
}
IB_FN IB_T IB(ib_maximum_)(IB_T a, IB_T b) {
  const IB_T tied = IB(ib_from_bits_)(IB(ib_bits_)(a) & IB(ib_bits_)(b));
  const IB_T other = a == b ? tied : b;
  return ((a > b) | (a != a)) ? a : other;
}

// The larger key belongs to the value that argmax, or argmin, prefers. NaN beats all.
IB_FN IB_U IB(ib_ordered_bits_)(IB_T x) {
  const IB_U bits = IB(ib_bits_)(x);
  return (bits & IB(IB_SIGN_BIT_)) != 0 ? ~bits : bits | IB(IB_SIGN_BIT_);
}
IB_FN u64 IB(ib_max_key_)(IB_T x) { return x != x ? ~(IB_U)0 : IB(ib_ordered_bits_)(x); }
IB_FN u64 IB(ib_min_key_)(IB_T x) { return x != x ? ~(IB_U)0 : ~IB(ib_ordered_bits_)(x); }

// a mod b for finite a >= b > 0, by long division of the significands. Exact.
IB_COLD_FN IB_T IB(ib_long_modulo_)(IB_T a, IB_T b) {
  const u64 divisor = IB(ib_significand_)(b);
  const i32 room = 64 - IB(IB_PRECISION_);
  u64 rest = IB(ib_significand_)(a) % divisor;
  for (i32 gap = IB(ib_scale_)(a) - IB(ib_scale_)(b); gap > 0; gap -= room) {
    rest = (rest << (gap < room ? gap : room)) % divisor;
  }
  return (IB_T)rest * (b / (IB_T)divisor);
}

// As for sin, the common forms below have no branch, and are right where this holds.
IB_FN b8 IB(ib_fmod_is_common_)(IB_T a, IB_T b) {
  return (b8) !(IB(ib_abs_)(a / b) >= IB(ib_power_of_two_)(IB(IB_PRECISION_) - 1));
}

IB_FN IB_T IB(ib_fmod_common_)(IB_T a, IB_T b) {
  const IB_T x = IB(ib_abs_)(a);
  const IB_T y = IB(ib_abs_)(b);
  // The rounded quotient is the true one or one more, and either rest is representable.
  const IB_T rest = IB(ib_fma_)(-IB(ib_floor_)(IB(ib_abs_)(a / b)), y, x);
  const IB_T with_sign = IB(ib_copysign_)(rest < 0 ? rest + y : rest, a);
  return x < y ? a : with_sign;
}

// C's fmod: has the sign of a. Exact.
IB_FN IB_T IB(ib_fmod_)(IB_T a, IB_T b) {
  if (IB(ib_fmod_is_common_)(a, b)) return IB(ib_fmod_common_)(a, b);
  if (!IB(ib_isfinite_)(a) || b == 0) return IB(ib_nan_)();
  return IB(ib_copysign_)(IB(ib_long_modulo_)(IB(ib_abs_)(a), IB(ib_abs_)(b)), a);
}

// Python's %: has the sign of b. `rest` is fmod's.
IB_FN IB_T IB(ib_remainder_given_)(IB_T b, IB_T rest) {
  const IB_T turned = (rest < 0) != (b < 0) ? rest + b : rest;
  return rest == 0 ? IB(ib_copysign_)(0, b) : turned;
}
IB_FN IB_T IB(ib_remainder_common_)(IB_T a, IB_T b) { return IB(ib_remainder_given_)(b, IB(ib_fmod_common_)(a, b)); }
IB_FN IB_T IB(ib_remainder_)(IB_T a, IB_T b) { return IB(ib_remainder_given_)(b, IB(ib_fmod_)(a, b)); }

// Python's //: the quotient that goes with ib_remainder, so 1 // 0.1 is 9.
IB_FN IB_T IB(ib_floor_divide_given_)(IB_T a, IB_T b, IB_T rest) {
  const IB_T nearly_whole = (a - rest) / b - (((rest != 0) & ((rest < 0) != (b < 0))) ? 1 : 0);
  const IB_T below = IB(ib_floor_)(nearly_whole);
  const IB_T whole = below + (2 * (nearly_whole - below) > 1 ? 1 : 0);
  const IB_T plain = a / b;
  const IB_T quotient = nearly_whole == 0 ? IB(ib_copysign_)(0, plain) : whole;
  return b == 0 ? plain : quotient;
}
IB_FN IB_T IB(ib_floor_divide_common_)(IB_T a, IB_T b) {
  return IB(ib_floor_divide_given_)(a, b, IB(ib_fmod_common_)(a, b));
}
IB_FN IB_T IB(ib_floor_divide_)(IB_T a, IB_T b) { return IB(ib_floor_divide_given_)(a, b, IB(ib_fmod_)(a, b)); }

IB_FN IB_T IB(ib_from_i32_)(i32 x) { return (IB_T)x; }
IB_FN IB_T IB(ib_from_i64_)(i64 x) { return (IB_T)x; }
IB_FN IB_T IB(ib_from_u64_)(u64 x) { return (IB_T)x; }
IB_FN IB_T IB(ib_from_f32_)(f32 x) { return (IB_T)x; }
#if IB_HAS_F64
IB_FN IB_T IB(ib_from_f64_)(f64 x) { return (IB_T)x; }
#endif

// The rounding error of the square is carried along, so that the result is nearer than the general `pow`'s. Where that
// error is not finite, neither is the result.
IB_FN IB_T IB(ib_times_square_)(IB_T x, IB_T factor, IB_T slope) {
  const IB_T square = x * x;
  const IB_T correction = IB(ib_fma_)(x, x, -square) * slope;
  const IB_T corrected = IB(ib_fma_)(square, factor, correction);
  const IB_T plain = square * factor;
  return IB(ib_isfinite_)(correction) ? corrected : plain;
}
IB_FN IB_T IB(ib_cube_)(IB_T x) { return IB(ib_times_square_)(x, x, x); }
IB_FN IB_T IB(ib_fourth_power_)(IB_T x) { return IB(ib_times_square_)(x, x * x, 2 * (x * x)); }

#undef IB_U
