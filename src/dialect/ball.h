// A real number known to lie within slack of hi + lo, in the float type IB_T. Slack is 0 only if hi + lo is exact.
// It is computed with ordinary rounding, so it may fall short by a small factor: users of a ball double it. Any
// overflow leaves a member that is not finite.

#define IB_BALL IB(IbBall_)

typedef struct {
  IB_T hi;
  IB_T lo;
  IB_T slack;
} IB_BALL;

IB_FN IB_BALL IB(ib_ball_)(IB_T hi, IB_T lo, IB_T slack) {
  const IB_BALL ball = {hi, lo, slack};
  return ball;
}

// Makes hi the nearest float to hi + lo.
IB_FN IB_BALL IB(ib_ball_tidy_)(IB_BALL a) {
  const IB_T hi = a.hi + a.lo;
  return IB(ib_ball_)(hi, IB(ib_sum_error_)(a.hi, a.lo, hi), a.slack);
}

IB_FN IB_BALL IB(ib_ball_add_low_)(IB_BALL a, IB_T x) {
  const IB_T lo = a.lo + x;
  return IB(ib_ball_)(a.hi, lo, a.slack + IB(ib_abs_)(IB(ib_sum_error_)(a.lo, x, lo)));
}

IB_FN IB_BALL IB(ib_ball_add_)(IB_BALL a, IB_T x) {
  const IB_T hi = a.hi + x;
  return IB(ib_ball_add_low_)(IB(ib_ball_)(hi, a.lo, a.slack), IB(ib_sum_error_)(a.hi, x, hi));
}

// From here up, the rounding error of a product is a float.
IB_FN IB_T IB(ib_smallest_safe_product_)(void) {
  return IB(ib_power_of_two_)(IB(IB_LOWEST_EXPONENT_) + 2 * IB(IB_PRECISION_));
}

// Bounds what product = x * y and its fma remainder miss together, which is nothing unless the remainder underflows.
IB_FN IB_T IB(ib_product_loss_)(IB_T x, IB_T y, IB_T product) {
  return ((IB(ib_abs_)(product) < IB(ib_smallest_safe_product_)()) & (x != 0) & (y != 0)) ? IB(ib_from_bits_)(1) : 0;
}

IB_FN IB_BALL IB(ib_ball_add_product_)(IB_BALL a, IB_T x, IB_T y) {
  const IB_T product = x * y;
  a.slack += IB(ib_product_loss_)(x, y, product);
  return IB(ib_ball_add_low_)(IB(ib_ball_add_)(a, product), IB(ib_fma_)(x, y, -product));
}

// Keeps a bound that was derived from a nonzero one from underflowing to 0.
IB_FN IB_T IB(ib_keep_nonzero_)(IB_T bound, IB_T origin) { return bound + (origin != 0 ? IB(ib_from_bits_)(1) : 0); }

IB_FN IB_T IB(ib_ball_reach_)(IB_BALL a) { return IB(ib_abs_)(a.hi) + IB(ib_abs_)(a.lo) + a.slack; }

// total + a * b.
IB_FN IB_BALL IB(ib_ball_fma_)(IB_BALL a, IB_BALL b, IB_BALL total) {
  total = IB(ib_ball_add_product_)(total, a.hi, b.hi);
  total = IB(ib_ball_add_product_)(total, a.hi, b.lo);
  total = IB(ib_ball_add_product_)(total, a.lo, b.hi);
  total = IB(ib_ball_add_product_)(total, a.lo, b.lo);
  const IB_T spread = a.slack * IB(ib_ball_reach_)(b) + b.slack * IB(ib_ball_reach_)(a);
  total.slack += IB(ib_keep_nonzero_)(spread, a.slack + b.slack);
  return IB(ib_ball_tidy_)(total);
}

// A count. One that is too long for the type gets infinite slack.
IB_FN IB_BALL IB(ib_ball_from_count_)(i64 count) {
  const IB_T hi = (IB_T)count;
  const IB_T lo = IB(IB_PRECISION_) < 32 ? (IB_T)(count - (i64)hi) : 0;
  return IB(ib_ball_)(hi, lo, count < ((i64)1 << 48) ? 0 : IB(ib_infinity_)());
}

IB_FN IB_BALL IB(ib_ball_less_multiple_)(IB_BALL a, IB_T factor, IB_BALL count) {
  a = IB(ib_ball_add_product_)(a, -factor, count.hi);
  if (IB(IB_PRECISION_) < 32) a = IB(ib_ball_add_product_)(a, -factor, count.lo);
  return IB(ib_ball_tidy_)(a);
}

// A tidy ball over a positive count. The slack comes from what the quotient leaves over, so ties stay exact.
IB_FN IB_BALL IB(ib_ball_divide_)(IB_BALL a, IB_BALL count) {
  const IB_T hi = a.hi / count.hi;
  a = IB(ib_ball_less_multiple_)(a, hi, count);
  const IB_T lo = a.hi / count.hi;
  const IB_T rest = IB(ib_ball_reach_)(IB(ib_ball_less_multiple_)(a, lo, count));
  return IB(ib_ball_tidy_)(IB(ib_ball_)(hi, lo, IB(ib_keep_nonzero_)(rest / count.hi, rest) + count.slack));
}

// The root of a tidy ball. For a candidate r, |sqrt(a) - r| <= |a - r * r| / r.
IB_FN IB_BALL IB(ib_ball_sqrt_)(IB_BALL a) {
  const IB_T hi = IB(ib_sqrt_)(a.hi);
  const IB_T divisor = IB(ib_ball_reach_)(a) == 0 ? 1 : hi;
  a = IB(ib_ball_tidy_)(IB(ib_ball_add_product_)(a, -hi, hi));
  const IB_T lo = a.hi / (2 * divisor);
  a = IB(ib_ball_add_product_)(IB(ib_ball_add_product_)(a, -2 * hi, lo), -lo, lo);
  const IB_T rest = IB(ib_ball_reach_)(IB(ib_ball_tidy_)(a));
  return IB(ib_ball_tidy_)(IB(ib_ball_)(hi, lo, IB(ib_keep_nonzero_)(rest / divisor, rest)));
}

#undef IB_BALL
