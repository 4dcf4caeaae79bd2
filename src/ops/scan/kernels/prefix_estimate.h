// A shortcut for a short run of f32 prefix sums: plain f64 additions, with one error bound for the whole run. It
// follows certified_sum.h on two f64 levels, which takes over when the bound does not settle every rounding.

typedef struct {
  f64 sum;
  f32 magnitude;
  // Twice the bits of the least magnitude that is not 0, less 1.
  u32 least;
} IbRunSurvey;

IB_FN IbRunSurvey ib_survey_start(void) {
  const IbRunSurvey survey = {0, 0, 0xfe000000U};
  return survey;
}

IB_FN IbRunSurvey ib_survey_add(IbRunSurvey survey, f32 x) {
  const u32 size = 2 * ib_bits_f32(x) - 1;
  survey.sum += x;
  survey.magnitude += ib_abs_f32(x);
  survey.least = size < survey.least ? size : survey.least;
  return survey;
}

// Whether the values are multiples of the last bit of any f64 up to twice `reach`, so that such sums do not round.
IB_FN b8 ib_adds_exactly(IbRunSurvey survey, f64 reach) {
  return (b8)(reach < (f64)ib_from_bits_f32(survey.least >> 1) * 0x1p27);
}

typedef struct {
  f64 sum;
  f64 margin;
  // Whether every result so far is the true sum, rounded to nearest.
  b8 sure;
  f32 result;
} IbEstimate;

// For `count` values. Each addition errs by at most 2^-53 of the reach, and the margin is twice that. The start of a
// line has many ties, and needs no margin. After a NaN or an infinity, plain additions are right as they are.
IB_FN IbEstimate ib_estimate_start(IbState before, IbRunSurvey survey, i32 count) {
  const f64 hi = before.field[0];
  const f64 lo = before.field[1];
  const f64 reach = ib_abs_f64(hi) + ib_abs_f64(lo) + survey.magnitude;
  const f64 anchor = 4 * reach;
  const b8 is_exact = (b8)(lo == 0 && (hi + anchor) - anchor == hi && ib_adds_exactly(survey, reach) != 0);
  const f64 margin = 2 * before.field[2] + (is_exact != 0 ? 0 : (count + 2) * ib_power_of_two_f64(-52) * reach);
  const b8 finite = ib_isfinite_f64(hi);
  const IbEstimate estimate = {finite != 0 ? hi + lo : hi, finite != 0 ? margin : 0, 1, 0};
  return estimate;
}

IB_FN IbEstimate ib_estimate_add(IbEstimate estimate, f32 x) {
  estimate.sum += x;
  const f32 below = (f32)(estimate.sum - estimate.margin);
  const f32 above = (f32)(estimate.sum + estimate.margin);
  estimate.sure = below == above ? estimate.sure : 0;
  estimate.result = ib_canonical_f32(above);
  return estimate;
}

IB_FN b8 ib_estimate_holds(IbEstimate estimate) { return (b8)(estimate.sure != 0 || estimate.margin == 0); }
