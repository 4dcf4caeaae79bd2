// The certified path: sums of IB_INPUT values by error-free additions in IB_REAL.
//
// Each of IB_LEVELS running totals takes the rounding errors of the one before. What the last one drops is added, as a
// magnitude, to a bound. IB_TERMS says what an element contributes, and IB_MOMENTS adds the sum of its squares.

#define IB_R(prefix) IB_OF(prefix, IB_REAL)
#define IB_I(prefix) IB_OF(prefix, IB_INPUT)
#define IB_BALL IB_R(IbBall_)
// Widened inputs multiply exactly and cannot overflow.
#define IB_WIDENED (IB_R(IB_WIDTH_) > IB_I(IB_WIDTH_))
// Guards steps that change nothing unless the condition holds. The CPU takes them anyway, since its loops vectorise
// only without branches.
#ifdef IB_KERNEL
#define IB_SKIPS_UNLESS(condition) (condition)
#else
#define IB_SKIPS_UNLESS(condition) 1
#endif

enum {
  IB_SUM_FIELDS = IB_LEVELS + 1,
  IB_SPECIAL_FIELD = IB_SUM_FIELDS * (IB_WIDENED ? IB_MOMENTS : 1 + IB_MOMENTS),
  IB_FIELDS = IB_SUM_FIELDS * (1 + IB_MOMENTS) + (IB_WIDENED ? 0 : 1)
};

// The levels and slack of the sum, then those of the sum of squares. The special field is not finite exactly if the
// true result is not, and is then that result: it tells an infinity in the data from an overflow on the way.
typedef struct {
  IB_REAL field[IB_FIELDS];
} IbState;
typedef IB_INPUT IbResult;
typedef IB_BITS_OF(IB_INPUT) IbResultBits;

IB_FN IbState ib_start(void) {
  IbState state;
  IB_UNROLL
  for (i32 k = 0; k < IB_FIELDS; ++k) state.field[k] = 0;
  return state;
}

// Adds x to the sum whose fields start at `base`, from level `first` on.
IB_FN IbState ib_cascade(IbState state, i32 base, i32 first, IB_REAL x) {
  IB_UNROLL
  for (i32 level = 0; level < IB_LEVELS; ++level) {
    if (level < first) continue;
    const IB_REAL total = state.field[base + level] + x;
    x = IB_R(ib_sum_error_)(state.field[base + level], x, total);
    state.field[base + level] = total;
  }
  state.field[base + IB_LEVELS] += IB_R(ib_abs_)(x);
  return state;
}

// Whether a product may have lost bits to underflow, or is not finite. By its top word, to spare the float unit.
IB_FN b8 ib_is_extreme(IB_REAL product) {
  const i32 shift = IB_R(IB_WIDTH_) - 32;
  const u32 safe = (u32)(IB_R(ib_bits_)(IB_R(ib_smallest_safe_product_)()) >> shift);
  const u32 top = (u32)(IB_R(ib_bits_)(product) >> shift) & 0x7fffffffU;
  return (b8)(top - safe >= (u32)(IB_R(IB_INFINITY_BITS_) >> shift) - safe);
}

IB_FN IbState ib_cascade_product(IbState state, i32 base, IB_REAL x, IB_REAL y) {
  const IB_REAL product = x * y;
  if (!IB_WIDENED && IB_SKIPS_UNLESS(ib_is_extreme(product) != 0)) {
    state.field[base + IB_LEVELS] += IB_R(ib_product_loss_)(x, y, product);
    // Finite factors, whose product may overflow, contribute 0.
    if (IB_TERMS == IB_TERMS_PRODUCT) state.field[IB_SPECIAL_FIELD] += x * 0 + y * 0 == 0 ? 0 : product;
  }
#if defined(IB_SPARES_ARITHMETIC) && IB_LEVELS == 2
  // Bounds the second level's errors rather than finding them: half the work, but a tie is then left unsure.
  const IB_REAL before = state.field[base];
  const IB_REAL total = IB_WIDENED ? IB_R(ib_fma_)(x, y, before) : before + product;
  const IB_REAL taken = total - before;
  const IB_REAL low = IB_WIDENED ? (before - (total - taken)) + IB_R(ib_fma_)(x, y, -taken)
                                 : IB_R(ib_sum_error_)(before, product, total) + IB_R(ib_fma_)(x, y, -product);
  state.field[base] = total;
  state.field[base + 1] += low;
  const IB_REAL held = IB_R(ib_abs_)(state.field[base + 1]);
  state.field[base + 2] = IB_R(ib_fma_)(IB_WIDENED ? held : held + IB_R(ib_abs_)(low),
                                        IB_R(ib_power_of_two_)(-IB_R(IB_PRECISION_)), state.field[base + 2]);
  return state;
#else
  state = ib_cascade(state, base, 0, product);
  return IB_WIDENED ? state : ib_cascade(state, base, 1, IB_R(ib_fma_)(x, y, -product));
#endif
}

IB_FN IbState ib_accumulate(IbState state, IB_INPUT first, IB_INPUT second) {
  const IB_REAL x = first;
  const IB_REAL y = second;
  if (IB_TERMS == IB_TERMS_PRODUCT) return ib_cascade_product(state, 0, x, y);
  // Scaled so that no number of finite values overflows. Pairs come from integers, which are finite.
  if (!IB_WIDENED) state.field[IB_SPECIAL_FIELD] += x * IB_R(ib_power_of_two_)(-64);
  // Beside their squares, widened values need only the last level: it is exact wherever a variance cancels.
  state = ib_cascade(state, 0, IB_WIDENED && IB_MOMENTS ? IB_LEVELS - 1 : 0, x);
  if (IB_TERMS == IB_TERMS_PAIR) state = ib_cascade(state, 0, 0, y);
#if IB_MOMENTS
  state = ib_cascade_product(state, IB_SUM_FIELDS, x, x);
  if (IB_TERMS == IB_TERMS_PAIR) {
    state = ib_cascade_product(ib_cascade_product(state, IB_SUM_FIELDS, 2 * x, y), IB_SUM_FIELDS, y, y);
  }
#endif
  return state;
}

#if IB_MOMENTS
// A variance is that of the distances from any value, and those cancel far less if all values lie close to it. Where
// two values are further apart than this, 0 does well enough. No distance from a pivot overflows.
IB_FN IB_INPUT ib_choose_pivot(IB_INPUT first, IB_INPUT last) {
  const IB_INPUT size = IB_I(ib_abs_)(first);
  const IB_INPUT limit = IB_I(ib_power_of_two_)(-1 - IB_I(IB_LOWEST_EXPONENT_) - 2 * IB_I(IB_PRECISION_));
  return ((IB_I(ib_abs_)(first - last) * 1024 <= size) & (size < limit)) ? first : 0;
}

// Accumulates x - pivot. States that are to merge need the same pivot.
IB_FN IbState ib_accumulate_about(IbState state, IB_INPUT x, IB_INPUT pivot) {
  const IB_INPUT distance = x - pivot;
  const IB_INPUT exact_reach = pivot == 0 ? IB_I(ib_infinity_)() : IB_I(ib_abs_)(pivot) * 0.25f;
  if (IB_I(ib_abs_)(distance) > exact_reach) {
    const IB_REAL lost = IB_I(ib_sum_error_)(x, -pivot, distance);
    const IB_REAL cross = IB_R(ib_fma_)(2, distance, lost) * lost;
    state = ib_cascade(ib_cascade(state, 0, 1, lost), IB_SUM_FIELDS, 1, cross);
    state.field[IB_SUM_FIELDS + IB_LEVELS] +=
        IB_R(ib_keep_nonzero_)(IB_R(ib_abs_)(cross) * IB_R(ib_power_of_two_)(2 - IB_R(IB_PRECISION_)), lost);
  }
  return ib_accumulate(state, distance, 0);
}
#endif

IB_FN IbState ib_merge(IbState state, IbState other) {
  IB_UNROLL
  for (i32 base = 0; base < IB_SUM_FIELDS * (1 + IB_MOMENTS); base += IB_SUM_FIELDS) {
    IB_UNROLL
    for (i32 level = 0; level < IB_LEVELS; ++level) state = ib_cascade(state, base, level, other.field[base + level]);
    state.field[base + IB_LEVELS] += other.field[base + IB_LEVELS];
  }
  if (!IB_WIDENED) state.field[IB_SPECIAL_FIELD] += other.field[IB_SPECIAL_FIELD];
  return state;
}

IB_FN IB_BALL ib_total(IbState state, i32 base) {
  IB_BALL ball = IB_R(ib_ball_)(state.field[base], 0, state.field[base + IB_LEVELS]);
#if IB_LEVELS > 1
  ball.lo = state.field[base + 1];
  ball = IB_R(ib_ball_tidy_)(ball);
#endif
#if IB_LEVELS > 2
  ball = IB_R(ib_ball_tidy_)(IB_R(ib_ball_add_low_)(ball, state.field[base + 2]));
#endif
  return ball;
}

IB_FN IB_BALL ib_statistic(IbState state, IbGoal goal) {
  const IB_BALL count = IB_R(ib_ball_from_count_)(goal.count);
  IB_BALL value = ib_total(state, 0);
#if IB_MOMENTS
  const IB_BALL squares = ib_total(state, IB_SUM_FIELDS);
  if (goal.statistic == IB_STATISTIC_NORM) return IB_R(ib_ball_sqrt_)(squares);
  const IB_BALL negated = IB_R(ib_ball_)(-value.hi, -value.lo, value.slack);
  value = IB_R(ib_ball_fma_)(negated, value, IB_R(ib_ball_fma_)(squares, count, IB_R(ib_ball_)(0, 0, 0)));
  // Short rows spend most of their time here, and their two counts multiply to one.
  const i64 freedom = goal.count - goal.ddof;
  const b8 is_long = IB_SKIPS_UNLESS((goal.count | freedom) >> 24 != 0);
  if (is_long != 0) value = IB_R(ib_ball_divide_)(value, count);
  value = IB_R(ib_ball_divide_)(value, IB_R(ib_ball_from_count_)(is_long != 0 ? freedom : freedom * goal.count));
  if (goal.statistic == IB_STATISTIC_DEVIATION) value = IB_R(ib_ball_sqrt_)(value);
#else
  if (goal.statistic == IB_STATISTIC_MEAN) value = IB_R(ib_ball_divide_)(value, count);
  if (goal.statistic == IB_STATISTIC_NORM) value = IB_R(ib_ball_sqrt_)(value);
#endif
  return value;
}

// Rounds a widened value that is exact, or has been rounded to odd.
IB_FN IB_INPUT ib_narrow(IB_REAL odd, i32 to_odd) {
  const IB_INPUT narrow = (IB_INPUT)odd;
  return to_odd != 0 ? IB_I(ib_make_odd_)(narrow, (b8)(odd > narrow), (b8)(odd < narrow)) : narrow;
}

// hi + lo with one rounding.
IB_FN IB_INPUT ib_round_pair(IB_REAL hi, IB_REAL lo, i32 to_odd) {
  const IB_REAL nearest = hi + lo;
  const IB_REAL rest = IB_R(ib_sum_error_)(hi, lo, nearest);
  const IB_REAL odd = IB_R(ib_make_odd_)(nearest, (b8)(rest > 0), (b8)(rest < 0));
  return IB_WIDENED ? ib_narrow(odd, to_odd) : (IB_INPUT)(to_odd != 0 ? odd : nearest);
}

// How far the ends of a ball lie from its lo. The second term covers the rounding of lo + margin.
IB_FN IB_REAL ib_margin(IB_BALL ball) {
  const IB_REAL padding = IB_R(ib_abs_)(ball.lo) * IB_R(ib_power_of_two_)(2 - IB_R(IB_PRECISION_));
  return ball.slack == 0 ? 0 : 2 * ball.slack + padding;
}

// Widened values in one level need no pairs: a sum or mean that is exact or rounded to odd can be rounded again.
IB_FN IbResultBits ib_certify_widened(IbState state, IbGoal goal) {
  IB_REAL value = state.field[0];
  IB_REAL slack = state.field[1];
  if (goal.statistic == IB_STATISTIC_MEAN) {
    // Both remainders are exact, and the second quotient is one of the two floats around the true one.
    const IB_REAL count = (IB_REAL)goal.count;
    const IB_REAL share = 1 / count;
    const IB_REAL rough = value * share;
    const IB_REAL quotient = IB_R(ib_fma_)(IB_R(ib_fma_)(-rough, count, value), share, rough);
    const IB_REAL rest = IB_R(ib_fma_)(-quotient, count, value);
    value = IB_R(ib_make_odd_)(quotient, (b8)(rest > 0), (b8)(rest < 0));
    slack *= share;
  }
  b8 sure = (b8)((goal.distrust == 0) & (goal.count < (i64)1 << 48));
  const IB_REAL margin =
      slack == 0 ? 0 : 2 * slack + IB_R(ib_abs_)(value) * IB_R(ib_power_of_two_)(3 - IB_R(IB_PRECISION_));
  const IbResultBits below = IB_I(ib_bits_)(ib_narrow(value - margin, goal.to_odd));
  if (IB_SKIPS_UNLESS(slack != 0)) sure &= (b8)(below == IB_I(ib_bits_)(ib_narrow(value + margin, goal.to_odd)));
  return sure != 0 ? below : IB_I(IB_UNSURE_BITS_);
}

#if IB_LEVELS == 3
// hi + lo + least with one rounding, by Boldo and Melquiond's rule: the small parts are rounded to odd first.
IB_FN IbResultBits ib_round_triple(IB_REAL hi, IB_REAL lo, IB_REAL least, i32 to_odd) {
  return IB_I(ib_bits_)(ib_round_pair(hi, ib_round_pair(lo, least, 1), to_odd));
}

// A ball would move the third level into its slack, which leaves one in a few million sums unsure.
IB_FN IbResultBits ib_certify_triple(IbState state, IbGoal goal) {
  const IB_BALL low = IB_R(ib_ball_tidy_)(IB_R(ib_ball_)(state.field[1], state.field[2], state.field[3]));
  const IB_BALL high = IB_R(ib_ball_tidy_)(IB_R(ib_ball_)(state.field[0], low.hi, 0));
  const IB_REAL margin = ib_margin(low);
  const IbResultBits below = ib_round_triple(high.hi, high.lo, low.lo - margin, goal.to_odd);
  b8 sure = (b8)((IB_R(ib_ball_reach_)(high) + margin < IB_R(ib_infinity_)()) & (goal.distrust == 0));
  if (IB_SKIPS_UNLESS(margin != 0))
    sure &= (b8)(below == ib_round_triple(high.hi, high.lo, low.lo + margin, goal.to_odd));
  return sure != 0 ? below : IB_I(IB_UNSURE_BITS_);
}
#endif

// The correctly rounded result if both ends of its ball round alike, else the unsure mark.
IB_FN IbResultBits ib_certify(IbState state, IbGoal goal) {
  if (IB_WIDENED && IB_LEVELS == 1 && !IB_MOMENTS && goal.statistic != IB_STATISTIC_NORM)
    return ib_certify_widened(state, goal);
#if IB_LEVELS == 3
  if (goal.statistic == IB_STATISTIC_SUM) return ib_certify_triple(state, goal);
#endif
  const IB_BALL value = ib_statistic(state, goal);
  const IB_REAL margin = ib_margin(value);
  const IbResultBits below = IB_I(ib_bits_)(ib_round_pair(value.hi, value.lo - margin, goal.to_odd));
  const IbResultBits above = IB_I(ib_bits_)(ib_round_pair(value.hi, value.lo + margin, goal.to_odd));
  const IB_REAL reach = IB_R(ib_ball_reach_)(value) + margin;
  return ((below == above) & (reach < IB_R(ib_infinity_)()) & (goal.distrust == 0)) ? below : IB_I(IB_UNSURE_BITS_);
}

IB_FN IbResult ib_finish(IbState state, IbGoal goal) {
  // Any value that is not finite, and any overflow, leaves a slack that is not 0.
  const b8 is_pair = (b8)(IB_LEVELS == 2 && goal.statistic == IB_STATISTIC_SUM && goal.distrust == 0);
  if (is_pair != 0 && !IB_SKIPS_UNLESS(state.field[IB_LEVELS] != 0)) {
    if (IB_WIDENED && state.field[1] == 0) return ib_narrow(state.field[0], goal.to_odd);
    return ib_round_pair(state.field[0], state.field[1], goal.to_odd);
  }
  IbResultBits bits = ib_certify(state, goal);
  const IB_REAL special = state.field[IB_SPECIAL_FIELD];
  const IbResultBits special_bits =
      IB_MOMENTS ? IB_I(IB_NAN_BITS_) : IB_I(ib_bits_)(IB_I(ib_canonical_)((IB_INPUT)special));
  bits = IB_R(ib_abs_)(special) < IB_R(ib_infinity_)() ? bits : special_bits;
  const b8 divides = (b8)(goal.statistic != IB_STATISTIC_SUM && goal.statistic != IB_STATISTIC_NORM);
  return IB_I(ib_from_bits_)(divides != 0 && (goal.count <= goal.ddof || goal.count == 0) ? IB_I(IB_NAN_BITS_) : bits);
}

IB_FN b8 ib_is_unsure(IbResult result) { return (b8)(IB_I(ib_bits_)(result) == IB_I(IB_UNSURE_BITS_)); }

#undef IB_SKIPS_UNLESS
#undef IB_WIDENED
#undef IB_BALL
#undef IB_I
#undef IB_R
