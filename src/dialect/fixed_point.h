// Integers of any length, for the integer path. A number is `count` limbs, `stride` apart, least significant first.
// Limb k weighs 2^(32 k). Its spare bits absorb 2^30 additions before ib_limbs_carry must run. IB_LIMB_SPACE is the
// address space that the limbs live in.

#define IB_DIGIT_MASK 0xffffffffU
#define IB_WINDOW_DIGITS 9

typedef IB_LIMB_SPACE i64* IbLimbs;

// Adds or subtracts magnitude * 2^position, for a magnitude of at most `width` bits.
IB_FN void ib_limbs_add(IbLimbs limbs, i32 stride, u64 magnitude, i32 width, i32 position, b8 negative) {
  const i32 shift = position & 31;
  const i32 first = (position >> 5) * stride;
  const i64 flip = negative != 0 ? -1 : 0;
  const u64 low = magnitude << shift;
  limbs[first] += ((i64)(low & IB_DIGIT_MASK) ^ flip) - flip;
  limbs[first + stride] += ((i64)(low >> 32) ^ flip) - flip;
  if (width > 32) limbs[first + 2 * stride] += ((i64)(magnitude >> 32 >> (32 - shift)) ^ flip) - flip;
}

// Leaves a 32-bit digit in every limb but the last, which keeps the sign.
IB_FN void ib_limbs_carry(IbLimbs limbs, i32 stride, i32 count) {
  i64 carry = 0;
  for (i32 at = 0; at < (count - 1) * stride; at += stride) {
    carry += limbs[at];
    limbs[at] = carry & IB_DIGIT_MASK;
    carry >>= 32;
  }
  limbs[(count - 1) * stride] += carry;
}

IB_FN void ib_limbs_negate(IbLimbs limbs, i32 stride, i32 count) {
  for (i32 at = 0; at < count * stride; at += stride) limbs[at] = -limbs[at];
}

// Replaces the number by the digits of its magnitude, and says whether it was negative.
IB_FN b8 ib_limbs_make_positive(IbLimbs limbs, i32 stride, i32 count) {
  ib_limbs_carry(limbs, stride, count);
  if (limbs[(count - 1) * stride] >= 0) return 0;
  ib_limbs_negate(limbs, stride, count);
  ib_limbs_carry(limbs, stride, count);
  return 1;
}

// Multiplies digits by a factor. The top two digits must be 0.
IB_FN void ib_limbs_scale(IbLimbs limbs, i32 stride, i32 count, u64 factor) {
  for (i32 at = (count - 3) * stride; at >= 0; at -= stride) {
    const u64 low = (u64)limbs[at] * (factor & IB_DIGIT_MASK);
    const u64 high = (u64)limbs[at] * (factor >> 32);
    limbs[at] = (i64)(low & IB_DIGIT_MASK);
    limbs[at + stride] += (i64)((low >> 32) + (high & IB_DIGIT_MASK));
    limbs[at + 2 * stride] += (i64)(high >> 32);
  }
}

// Subtracts the square of `count` digits from a number twice as long.
IB_FN void ib_limbs_subtract_square(IbLimbs limbs, IbLimbs digits, i32 stride, i32 count) {
  for (i32 i = 0; i < count * stride; i += stride) {
    if (digits[i] == 0) continue;
    for (i32 j = 0; j < count * stride; j += stride) {
      const u64 product = (u64)digits[i] * (u64)digits[j];
      limbs[i + j] -= (i64)(product & IB_DIGIT_MASK);
      limbs[i + j + stride] -= (i64)(product >> 32);
    }
  }
}

// The leading digits of a magnitude, most significant first. The last one weighs 2^exponent. Nine of them leave enough
// bits for a root after two divisions by 2^60.
typedef struct {
  u32 digit[IB_WINDOW_DIGITS];
  i32 exponent;
  // Whether anything was dropped below the last digit.
  u32 sticky;
} IbWindow;

IB_FN IbWindow ib_window(IbLimbs digits, i32 stride, i32 count, i32 unit_exponent) {
  i32 top = count - 1;
  while (top > 0 && digits[top * stride] == 0) --top;
  IbWindow window;
  IB_UNROLL
  for (i32 k = 0; k < IB_WINDOW_DIGITS; ++k) window.digit[k] = top >= k ? (u32)digits[(top - k) * stride] : 0;
  window.exponent = unit_exponent + 32 * (top - (IB_WINDOW_DIGITS - 1));
  window.sticky = 0;
  for (i32 k = top - IB_WINDOW_DIGITS; k >= 0 && window.sticky == 0; --k) window.sticky = (u32)digits[k * stride];
  return window;
}

// floor((rest * 2^32 + digit) / divisor), for rest < divisor < 2^63.
IB_COLD_FN u32 ib_divide_digit(u64 rest, u32 digit, u64 divisor) {
  if (rest >> 32 == 0) return (u32)((rest << 32 | digit) / divisor);
  u32 quotient = 0;
  for (i32 bit = 31; bit >= 0; --bit) {
    rest = rest << 1 | (digit >> bit & 1);
    quotient = quotient << 1 | (rest >= divisor ? 1U : 0U);
    if (rest >= divisor) rest -= divisor;
  }
  return quotient;
}

IB_FN IbWindow ib_window_divide(IbWindow window, u64 divisor) {
  u64 rest = 0;
  IB_UNROLL
  for (i32 k = 0; k < IB_WINDOW_DIGITS; ++k) {
    const u32 quotient = ib_divide_digit(rest, window.digit[k], divisor);
    rest = (rest << 32 | window.digit[k]) - quotient * divisor;
    window.digit[k] = quotient;
  }
  window.sticky |= rest != 0 ? 1U : 0U;
  return window;
}

// (high + low / 2^64) * 2^exponent, plus a little if sticky. The top bit of high is set, unless all is 0.
typedef struct {
  u64 high;
  u64 low;
  i32 exponent;
  u32 sticky;
} IbLeading;

IB_FN IbLeading ib_leading(IbWindow window) {
  // Two divisions empty at most four digits.
  for (i32 pass = 0; pass < 4 && window.digit[0] == 0; ++pass) {
    IB_UNROLL
    for (i32 k = 1; k < IB_WINDOW_DIGITS; ++k) window.digit[k - 1] = window.digit[k];
    window.digit[IB_WINDOW_DIGITS - 1] = 0;
    window.exponent -= 32;
  }
  const u64 high = (u64)window.digit[0] << 32 | window.digit[1];
  const u64 low = (u64)window.digit[2] << 32 | window.digit[3];
  const i32 shift = high == 0 ? 0 : ib_leading_zeros(high);
  const u64 next = (u64)window.digit[4] << shift;
  IbLeading leading;
  leading.high = high << shift | low >> 32 >> (32 - shift);
  leading.low = low << shift | next >> 32;
  leading.exponent = window.exponent + 32 * (IB_WINDOW_DIGITS - 2) - shift;
  leading.sticky = window.sticky | (u32)next | window.digit[5] | window.digit[6] | window.digit[7] | window.digit[8];
  return leading;
}

// The root to 56 bits, one at a time.
IB_FN IbLeading ib_leading_sqrt(IbLeading a) {
  if ((a.exponent & 1) != 0) {
    a.sticky |= (u32)(a.low & 1);
    a.low = a.low >> 1 | a.high << 63;
    a.high >>= 1;
    a.exponent += 1;
  }
  u64 root = 0;
  u64 rest = 0;
  for (i32 step = 0; step < 56; ++step) {
    rest = rest << 2 | a.high >> 62;
    a.high = a.high << 2 | a.low >> 62;
    a.low <<= 2;
    const u64 trial = root << 2 | 1;
    root = root << 1 | (rest >= trial ? 1U : 0U);
    if (rest >= trial) rest -= trial;
  }
  a.sticky |= (rest | a.high) != 0 ? 1U : 0U;
  a.high = root << 8;
  a.exponent = a.exponent / 2 - 32;
  return a;
}

// The bits of the nearest float (ties to even), or of the odd neighbour, in a format with subnormals.
IB_FN u64 ib_leading_round(IbLeading a, i32 precision, i32 lowest_exponent, u64 infinity_bits, i32 to_odd) {
  if (a.high == 0) return 0;
  const i32 normal_scale = a.exponent + 64 - precision - lowest_exponent;
  const i32 scale = normal_scale > 0 ? normal_scale : 0;
  const i32 dropped = scale + lowest_exponent - a.exponent;
  const u64 kept = dropped < 64 ? a.high >> dropped : 0;
  const u64 tail = (dropped <= 64 ? a.high << (64 - dropped) : 1) | ((a.low | a.sticky) != 0 ? 1U : 0U);
  const u64 highest = infinity_bits - (to_odd != 0 ? 1U : 0U);
  if ((u64)scale >= infinity_bits >> (precision - 1)) return highest;
  // The hidden bit, and any carry from rounding, add to the exponent field.
  u64 bits = ((u64)scale << (precision - 1)) + kept;
  if (to_odd != 0) {
    bits |= tail != 0 ? 1U : 0U;
  } else if ((tail | (kept & 1)) > (u64)1 << 63) {
    bits += 1;
  }
  return bits < highest ? bits : highest;
}
