// A shortcut for a run of up to 32 prefix sums, with one error bound for the whole run: f32 values add up plainly in
// one f64, and f64 values in two, of which the second adds plainly. It follows certified_sum.h on two f64 levels, which
// takes over when the bound does not settle every rounding.

#define IB_IN_TWO (IB_OF(IB_WIDTH_, IB_INPUT) == 64)

typedef struct {
  f64 high;
  f64 low;
} IbPlainSum;

IB_FN IbPlainSum ib_add_plainly(IbPlainSum sum, f64 x) {
  const f64 high = sum.high + x;
  if (IB_IN_TWO) sum.low += ib_sum_error_f64(sum.high, x, high);
  sum.high = high;
  return sum;
}

typedef struct {
  IbPlainSum sum;
  IB_INPUT magnitude;
  // The top word of twice the bits, less 1, of the least magnitude that is not 0.
  u32 least;
} IbRunSurvey;

// The first `least` is far enough from overflow for any sum that `ib_adds_exactly`.
IB_FN IbRunSurvey ib_survey_start(void) {
  const IbRunSurvey survey = {{0, 0}, 0, 0xf0000000U};
  return survey;
}

IB_FN IbRunSurvey ib_survey_add(IbRunSurvey survey, IB_INPUT x) {
  const u32 size = (u32)((2 * IB_OF(ib_bits_, IB_INPUT)(x) - 1) >> 32 * IB_IN_TWO);
  survey.sum = ib_add_plainly(survey.sum, x);
  survey.magnitude += IB_OF(ib_abs_, IB_INPUT)(x);
  survey.least = size < survey.least ? size : survey.least;
  return survey;
}

// Values whose sizes differ by less than this have their last bits within a plain sum of twice the larger size.
#define IB_EXACT_SPAN (IB_IN_TWO ? 0x1p45 : 0x1p27)

IB_FN b8 ib_adds_exactly(IbRunSurvey survey, f64 reach) {
  const IB_INPUT least = IB_OF(ib_from_bits_, IB_INPUT)((IbResultBits)(survey.least >> 1) << 32 * IB_IN_TWO);
  return (b8)(reach < least * IB_EXACT_SPAN);
}

// Whether x is a multiple of the last bit of anchor / 2, for an anchor that is at least twice as large.
IB_FN b8 ib_is_coarse(f64 x, f64 anchor) { return (b8)((x + anchor) - anchor == x); }

typedef struct {
  IbPlainSum sum;
  f64 margin;
  // Whether every result so far is the true sum, rounded to nearest.
  b8 sure;
  IB_INPUT result;
} IbEstimate;

// For `count` values. Each addition errs by at most 2^-53 of what it adds to, and the margin is twice that. The start
// of a line has many ties, and needs no margin.
IB_FN IbEstimate ib_estimate_start(IbState before, IbRunSurvey survey, i32 count) {
  const IbBall_f64 start = ib_total(before, 0);
  const f64 reach = ib_abs_f64(start.hi) + survey.magnitude;
#if IB_IN_TWO
  const f64 least = reach * (1 / IB_EXACT_SPAN);
  const b8 fits = (b8)((start.hi == 0 || ib_abs_f64(start.hi) > least) && ib_is_coarse(start.lo, least) != 0);
  const f64 bound = (count + 2) * (count + 2) * 0x1p-104 * reach;
#else
  const b8 fits = (b8)(start.lo == 0 && ib_is_coarse(start.hi, 4 * reach) != 0);
  const f64 bound = (count + 2) * 0x1p-52 * reach;
#endif
  const b8 is_exact = (b8)(start.slack == 0 && fits != 0 && ib_adds_exactly(survey, reach) != 0);
  IbEstimate estimate = {{start.hi, start.lo}, is_exact != 0 ? 0 : 2 * start.slack + bound, (b8)(reach < 0x1p1000), 0};
  // After a NaN or an infinity, plain additions of f32 are right as they are.
  if (!IB_IN_TWO && ib_isfinite_f64(before.field[0]) == 0) {
    estimate.sum.high = before.field[0];
    estimate.margin = 0;
  }
  return estimate;
}

IB_FN IbEstimate ib_estimate_add(IbEstimate estimate, IB_INPUT x) {
  const IbPlainSum sum = estimate.sum = ib_add_plainly(estimate.sum, x);
#if IB_IN_TWO
  const f64 below = sum.high + (sum.low - estimate.margin);
  estimate.result = sum.high + (sum.low + estimate.margin);
#else
  const f32 below = (f32)(sum.high - estimate.margin);
  estimate.result = ib_canonical_f32((f32)(sum.high + estimate.margin));
#endif
  estimate.sure = below == estimate.result ? estimate.sure : 0;
  return estimate;
}

IB_FN b8 ib_estimate_holds(IbEstimate estimate) { return (b8)(estimate.sure != 0 || estimate.margin == 0); }
