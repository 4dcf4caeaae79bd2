// The integer path: sums of finite IB_INPUT values in fixed point, as wide as the exponent range and 2^60 terms need.
// It takes the parameters of certified_sum.h, which has already settled every result that involves NaN or infinity.

#define IB_I(prefix) IB_OF(prefix, IB_INPUT)

enum {
  IB_VALUE_LIMBS = IB_I(IB_WIDTH_) == 32 ? 11 : 68,
  // Products and squares count in units of the smallest subnormal's square. They follow the sum of values, if any.
  IB_PRODUCT_LIMBS = IB_TERMS == IB_TERMS_PRODUCT || IB_MOMENTS ? 2 * IB_VALUE_LIMBS : 0,
  IB_FIRST_PRODUCT_LIMB = IB_TERMS == IB_TERMS_PRODUCT ? 0 : IB_VALUE_LIMBS,
  IB_LIMBS = IB_FIRST_PRODUCT_LIMB + IB_PRODUCT_LIMBS,
  // Elements that may be added between two calls of ib_fixed_carry.
  IB_CARRY_INTERVAL = 1 << 24
};

IB_FN void ib_fixed_add_value(IbLimbs limbs, i32 stride, IB_INPUT x) {
  ib_limbs_add(limbs, stride, IB_I(ib_significand_)(x), IB_I(IB_PRECISION_), IB_I(ib_scale_)(x), (b8)(x < 0));
}

IB_FN void ib_fixed_add_product(IbLimbs limbs, i32 stride, IB_INPUT x, IB_INPUT y) {
  const u64 a = IB_I(ib_significand_)(x);
  const u64 b = IB_I(ib_significand_)(y);
  const i32 position = 32 * IB_FIRST_PRODUCT_LIMB + IB_I(ib_scale_)(x) + IB_I(ib_scale_)(y);
  const b8 negative = (b8)((x < 0) != (y < 0));
  ib_limbs_add(limbs, stride, a * b, 64, position, negative);
  if (IB_I(IB_PRECISION_) > 32) ib_limbs_add(limbs, stride, ib_multiply_high(a, b), 64, position + 64, negative);
}

IB_FN void ib_fixed_accumulate(IbLimbs limbs, i32 stride, IB_INPUT x, IB_INPUT y) {
  if (IB_TERMS == IB_TERMS_PRODUCT) {
    ib_fixed_add_product(limbs, stride, x, y);
    return;
  }
  ib_fixed_add_value(limbs, stride, x);
  if (IB_TERMS == IB_TERMS_PAIR) ib_fixed_add_value(limbs, stride, y);
  if (IB_MOMENTS) ib_fixed_add_product(limbs, stride, x, x);
  if (IB_MOMENTS && IB_TERMS == IB_TERMS_PAIR) {
    ib_fixed_add_product(limbs, stride, 2 * x, y);
    ib_fixed_add_product(limbs, stride, y, y);
  }
}

// After this, accumulators merge by adding their limbs.
IB_FN void ib_fixed_carry(IbLimbs limbs, i32 stride) {
  if (IB_FIRST_PRODUCT_LIMB > 0) ib_limbs_carry(limbs, stride, IB_VALUE_LIMBS);
  if (IB_PRODUCT_LIMBS > 0) ib_limbs_carry(limbs + IB_FIRST_PRODUCT_LIMB * stride, stride, IB_PRODUCT_LIMBS);
}

// The correctly rounded result. Overwrites the limbs; a plain sum's are left holding its magnitude.
IB_FN IB_INPUT ib_fixed_finish(IbLimbs limbs, i32 stride, IbGoal goal) {
  const b8 centred = (b8)(IB_MOMENTS && goal.statistic != IB_STATISTIC_NORM);
  const i32 count = IB_PRODUCT_LIMBS > 0 ? IB_PRODUCT_LIMBS : IB_VALUE_LIMBS;
  IbLimbs total = limbs + (IB_LIMBS - count) * stride;
  if (centred != 0) {
    ib_limbs_make_positive(limbs, stride, IB_VALUE_LIMBS);
    ib_limbs_carry(total, stride, count);
    ib_limbs_scale(total, stride, count, (u64)goal.count);
    ib_limbs_subtract_square(total, limbs, stride, IB_VALUE_LIMBS);
  }
  const b8 negative = ib_limbs_make_positive(total, stride, count);
  IbWindow window = ib_window(total, stride, count, IB_I(IB_LOWEST_EXPONENT_) * (IB_PRODUCT_LIMBS > 0 ? 2 : 1));
  if (centred != 0 || goal.statistic == IB_STATISTIC_MEAN) window = ib_window_divide(window, (u64)goal.count);
  if (centred != 0) window = ib_window_divide(window, (u64)(goal.count - goal.ddof));
  IbLeading leading = ib_leading(window);
  if (goal.statistic == IB_STATISTIC_NORM || goal.statistic == IB_STATISTIC_DEVIATION) {
    leading = ib_leading_sqrt(leading);
  }
  const u64 bits =
      ib_leading_round(leading, IB_I(IB_PRECISION_), IB_I(IB_LOWEST_EXPONENT_), IB_I(IB_INFINITY_BITS_), goal.to_odd);
  return IB_I(ib_from_bits_)((IB_BITS_OF(IB_INPUT))bits | (negative != 0 ? IB_I(IB_SIGN_BIT_) : 0));
}

#undef IB_I
