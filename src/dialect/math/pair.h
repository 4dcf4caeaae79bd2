// What the maths functions share: sums of two floats, and moves between floats and exponents that need no conversion.
//
// Every function here and in the files that build on it is straight-line code with selects, so that CPU loops vectorise
// and GPU threads stay together. Literals end in f and are exact, so that they serve both types. A NaN's bits may flow
// into integer arithmetic, but only where the NaN itself also reaches the result.

#define IB_PAIR IB(IbPair_)
#define IB_WORD IB_BITS_OF(IB_T)
#define IB_FMA IB(ib_fma_)
#define IB_ABS IB(ib_abs_)
#define IB_TO_WORD IB(ib_bits_)
#define IB_FROM_WORD IB(ib_from_bits_)
#define IB_FRACTION_BITS (IB(IB_PRECISION_) - 1)
#define IB_FRACTION_MASK (((IB_WORD)1 << IB_FRACTION_BITS) - 1)
#define IB_BIAS (1 - IB(IB_LOWEST_EXPONENT_) - IB_FRACTION_BITS)

// Adding this rounds a small value to a whole number and leaves that number in the low bits of the sum.
#define IB_SHIFTER ((IB_T)((IB_WORD)3 << (IB_FRACTION_BITS - 1)))

// The value high + low. It is "normalised" if low is at most half an ULP of high.
typedef struct {
  IB_T high;
  IB_T low;
} IB_PAIR;

IB_FN IB_PAIR IB(ib_pair_)(IB_T high, IB_T low) {
  const IB_PAIR pair = {high, low};
  return pair;
}

// a + b, exact and normalised if a is a multiple of b's ULP, as it is when |a| >= |b|.
IB_FN IB_PAIR IB(ib_ordered_sum_)(IB_T a, IB_T b) {
  const IB_T high = a + b;
  return IB(ib_pair_)(high, (a - high) + b);
}

// a + b, exact and normalised.
IB_FN IB_PAIR IB(ib_any_sum_)(IB_T a, IB_T b) {
  const IB_T high = a + b;
  const IB_T b_part = high - a;
  return IB(ib_pair_)(high, (a - (high - b_part)) + (b - b_part));
}

// a * b + c to twice the precision, if c - high is exact, as it is when c is zero or within a factor of two of high.
IB_FN IB_PAIR IB(ib_pair_fma_)(IB_T a, IB_T b, IB_T c) {
  const IB_T high = IB_FMA(a, b, c);
  return IB(ib_pair_)(high, IB_FMA(a, b, c - high));
}

IB_FN IB_PAIR IB(ib_normalise_)(IB_PAIR a) { return IB(ib_ordered_sum_)(a.high, a.low); }

// The low parts must be so small that their product does not matter.
IB_FN IB_PAIR IB(ib_pair_product_)(IB_PAIR a, IB_PAIR b) {
  const IB_T high = a.high * b.high;
  return IB(ib_pair_)(high, IB_FMA(a.high, b.low, IB_FMA(a.low, b.high, IB_FMA(a.high, b.high, -high))));
}

// With one division. The divisor must be normalised, and its reciprocal a normal number.
IB_FN IB_PAIR IB(ib_pair_quotient_)(IB_PAIR a, IB_PAIR b) {
  const IB_T inverse = 1 / b.high;
  const IB_T high = a.high * inverse;
  return IB(ib_pair_)(high, IB_FMA(-high, b.low, IB_FMA(-high, b.high, a.high) + a.low) * inverse);
}

// 1 / x within 6%, which is enough to scale a rounding error, for positive x far from overflow. Finite for 0.
IB_FN IB_T IB(ib_rough_reciprocal_)(IB_T x) {
  return IB_FROM_WORD(IB_TO_WORD(1) + IB_TO_WORD(0x1.e6p-1f) - IB_TO_WORD(x));
}

// The root of x >= 0, with a low part that is good to 6%.
IB_FN IB_PAIR IB(ib_pair_sqrt_)(IB_PAIR x) {
  const IB_T root = IB(ib_sqrt_)(x.high);
  return IB(ib_pair_)(root, (IB_FMA(-root, root, x.high) + x.low) * IB(ib_rough_reciprocal_)(root + root));
}

// Keeps NaN.
IB_FN IB_T IB(ib_limit_magnitude_)(IB_T x, IB_T limit) { return IB_ABS(x) > limit ? IB(ib_copysign_)(limit, x) : x; }

// Negates x if the top bit of `flip` is set.
IB_FN IB_T IB(ib_flip_sign_)(IB_T x, IB_WORD flip) { return IB_FROM_WORD(IB_TO_WORD(x) ^ (flip & IB(IB_SIGN_BIT_))); }

// The whole number nearest to a * b.
IB_FN IB_T IB(ib_round_product_)(IB_T a, IB_T b) { return IB_FMA(a, b, IB_SHIFTER) - IB_SHIFTER; }

// The exponent field of `word`, whose sign bit is clear, less the bias.
IB_FN IB_T IB(ib_exponent_of_)(IB_WORD word) {
  return IB_FROM_WORD(IB_TO_WORD(IB_SHIFTER) + (word >> IB_FRACTION_BITS)) - (IB_SHIFTER + IB_BIAS);
}

// 2^k, for the exponent k of a normal number.
IB_FN IB_T IB(ib_two_to_)(IB_T k) { return IB_FROM_WORD(IB_TO_WORD(k + (IB_SHIFTER + IB_BIAS)) << IB_FRACTION_BITS); }

// x * 2^k rounded once, for x near 1 and whole k up to nearly twice the exponent range. The power comes as two factors,
// since it may itself overflow or underflow.
IB_FN IB_T IB(ib_times_two_to_)(IB_T x, IB_T k) {
  const IB_WORD both = IB_TO_WORD(k + (IB_SHIFTER + 2 * IB_BIAS));
  const IB_WORD first = (both << (IB_FRACTION_BITS - 1)) & ~IB_FRACTION_MASK;
  return x * IB_FROM_WORD(first) * IB_FROM_WORD((both << IB_FRACTION_BITS) - first);
}
