// Results from totals in few operations and no branches, which is most of the work where each output has few elements.
// A count is at most 2^25 here. Results that are not finite are left to the dialect.

#include "ops/reduce/cpu/reducers.hpp"
#include "ops/reduce/cpu/tiles.hpp"

namespace isobit::cpu::IB_ISA {
namespace {

/// Products above this, and their errors, are far from underflow.
constexpr f64 safe_factor = 0x1p-400;
/// More than any underflow loses, and still a normal number after a division by two counts.
constexpr f64 underflow_bound = 0x1p-960;

template <class T>
struct Attempt {
  T result;
  bool is_sure;
};

struct Divisors {
  f64 count;
  /// count * (count - ddof), and about its inverse.
  f64 product;
  f64 inverse;
};

IB_FN bool is_tiny(f64 x) { return (x != 0) & (ib_abs_f64(x) < safe_factor); }

/// An exact total is rounded once more, and so is its quotient: a float of 25 bits times the count is an f64, so
/// another total's quotient cannot round to it.
template <bool Divides, bool ToOdd>
IB_FN Attempt<f32> round_sum(SumF32::IbState state, Divisors by) {
  const f64 value = Divides ? state.field[0] / by.count : state.field[0];
  const auto nearest = static_cast<f32>(value);
  return {ToOdd ? ib_odd_from_f64(value) : nearest, state.field[1] == 0 && ib_isfinite_f64(value) != 0};
}

/// A mean's correction is a few half units, which by the same argument it can equal only if it does so exactly.
template <bool Divides, bool ToOdd>
IB_FN Attempt<f64> round_sum(SumF64::IbState state, Divisors by) {
  const IbBall_f64 total = SumF64::ib_total(state, 0);
  const bool is_exact = (total.slack == 0) & (ib_abs_f64(total.hi) < ib_infinity_f64());
  if (!Divides) return {total.hi, is_exact};
  const f64 quotient = total.hi / by.count;
  const f64 remainder = ib_fma_f64(-quotient, by.count, total.hi);
  const f64 rest = remainder + total.lo;
  const bool may_underflow = is_tiny(total.hi);
  const bool is_sure = is_exact & (ib_sum_error_f64(remainder, total.lo, rest) == 0) & !may_underflow;
  return {quotient + rest / by.count, is_sure};
}

/// (count * squares - sum^2) / product. Unlike the dialect's, it only bounds the product of the two low parts.
IB_FN IbBall_f64 variance(IbBall_f64 sum, IbBall_f64 squares, Divisors by) {
  const f64 scaled = by.count * squares.hi;
  const f64 scaled_low = by.count * squares.lo;
  const f64 square = sum.hi * sum.hi;
  const f64 cross = 2 * sum.hi * sum.lo;
  const bool may_underflow = (sum.lo != 0) | (sum.slack != 0) | is_tiny(sum.hi);
  const f64 slack = ib_abs_f64(ib_fma_f64(by.count, squares.lo, -scaled_low)) +
                    ib_abs_f64(ib_fma_f64(2 * sum.hi, sum.lo, -cross)) + sum.lo * sum.lo + by.count * squares.slack +
                    2 * sum.slack * ib_ball_reach_f64(sum) + (may_underflow ? underflow_bound : 0);
  IbBall_f64 ball = ib_ball_f64(scaled, ib_fma_f64(by.count, squares.hi, -scaled), slack);
  ball = ib_ball_add_low_f64(ball, -ib_fma_f64(sum.hi, sum.hi, -square));
  ball = ib_ball_add_low_f64(ib_ball_add_low_f64(ball, scaled_low), -cross);
  ball = ib_ball_tidy_f64(ib_ball_add_f64(ball, -square));

  // The divisor is an integer of at most 50 bits, so both remainders are exact.
  const f64 high = ball.hi * by.inverse;
  ball = ib_ball_add_low_f64(ball, ib_fma_f64(-high, by.product, ball.hi));
  const f64 low = ball.lo / by.product;
  const f64 rest = ball.slack + ib_abs_f64(ib_fma_f64(-low, by.product, ball.lo));
  return ib_ball_f64(high, low, (rest + (rest != 0 ? underflow_bound : 0)) * by.inverse);
}

/// As the dialect's `ib_finish` does, it rounds both ends of the ball.
template <class R, bool TakesRoot, bool ToOdd>
IB_FN Attempt<typename R::Input> round_variance(typename R::IbState state, Divisors by) {
  IbBall_f64 value = variance(R::ib_total(state, 0), R::ib_total(state, R::IB_SUM_FIELDS), by);
  if (TakesRoot) value = ib_ball_sqrt_f64(ib_ball_tidy_f64(value));
  const f64 margin = value.slack == 0 ? 0 : 2 * value.slack + ib_abs_f64(value.lo) * 0x1p-51;
  const auto below = R::ib_round_pair(value.hi, value.lo - margin, ToOdd);
  const auto above = R::ib_round_pair(value.hi, value.lo + margin, ToOdd);
  const bool is_sure = (below == above) & (ib_ball_reach_f64(value) + margin < ib_infinity_f64());
  return {above, is_sure};
}

/// A variance or a norm from bounds on each step's error, so that a tie stays unsure. For f32, one f64 is enough.
template <class R, int Statistic, bool ToOdd>
IB_FN Attempt<f32> estimate(typename R::IbState state, Divisors by)
  requires(sizeof(typename R::Input) == 4)
{
  f64 value = state.field[0];
  f64 margin = 2 * state.field[1] + 0x1p-50 * value;
  if constexpr (Statistic != IB_STATISTIC_NORM) {
    const f64 sum = state.field[0] + state.field[1];
    const f64 scaled = by.count * (state.field[3] + state.field[4]);
    const f64 slack = by.count * state.field[5] + state.field[2] * (2 * ib_abs_f64(sum) + state.field[2]);
    value = (scaled - sum * sum) * by.inverse;
    margin = (2 * slack + 0x1p-49 * scaled) * by.inverse;
  }
  const auto round = [](f64 end) __attribute__((always_inline)) {
    const f64 result = Statistic == IB_STATISTIC_VARIANCE ? end : ib_sqrt_f64(end);
    return ToOdd ? ib_odd_from_f64(result) : static_cast<f32>(result);
  };
  const f32 above = round(value + margin);
  return {above, round(value - margin) == above};
}

template <class R, int Statistic, bool ToOdd>
IB_FN Attempt<f64> estimate(typename R::IbState state, Divisors by)
  requires(sizeof(typename R::Input) == 8)
{
  IbBall_f64 value = R::ib_total(state, 0);
  if constexpr (Statistic != IB_STATISTIC_NORM) {
    const IbBall_f64 sum = value;
    const IbBall_f64 squares = R::ib_total(state, R::IB_SUM_FIELDS);
    const f64 scaled = by.count * squares.hi;
    const f64 square = sum.hi * sum.hi;
    const f64 high = scaled - square;
    const f64 errors = ib_fma_f64(by.count, squares.hi, -scaled) - ib_fma_f64(sum.hi, sum.hi, -square);
    const f64 low =
        ((scaled - high) - square) + ib_fma_f64(by.count, squares.lo, ib_fma_f64(-2 * sum.hi, sum.lo, errors));
    const f64 slack = by.count * squares.slack + sum.slack * (2 * ib_abs_f64(sum.hi) + sum.slack) + 0x1p-100 * scaled;
    const f64 quotient = high * by.inverse;
    value = ib_ball_f64(quotient, (ib_fma_f64(-quotient, by.product, high) + low) * by.inverse,
                        (slack + (slack + scaled != 0 ? underflow_bound : 0)) * by.inverse);
  }
  if constexpr (Statistic != IB_STATISTIC_VARIANCE) {
    value = ib_ball_tidy_f64(value);
    const f64 root = ib_sqrt_f64(value.hi);
    const f64 inverse = 1 / (root == 0 ? 1 : root);
    value = ib_ball_f64(root, (ib_fma_f64(-root, root, value.hi) + value.lo) * 0.5 * inverse,
                        (value.slack + (value.slack + root != 0 ? underflow_bound : 0)) * inverse + 0x1p-100 * root);
  }
  const f64 above = value.hi + (value.lo + 2 * value.slack);
  return {above, value.hi + (value.lo - 2 * value.slack) == above};
}

IB_FN u32 marked(Attempt<f32> attempt) { return attempt.is_sure ? ib_bits_f32(attempt.result) : IB_UNSURE_BITS_f32; }
IB_FN u64 marked(Attempt<f64> attempt) { return attempt.is_sure ? ib_bits_f64(attempt.result) : IB_UNSURE_BITS_f64; }

template <class R, Attempt<typename R::Input> (*Round)(typename R::IbState, Divisors)>
bool round_lanes(const Lanes& state, int lanes, const Goal& goal, void* results) {
  using T = typename R::Input;
  using Bits = typename R::IbResultBits;
  const auto product = static_cast<f64>(goal.count * (goal.count - goal.ddof));
  const Divisors by{static_cast<f64>(goal.count), product, 1 / product};
  const Bits mark = marked(Attempt<T>{0, false});
  Bits unsure = 0;
  IB_INDEPENDENT_ITERATIONS
  for (int lane = 0; lane < lanes; ++lane) {
    const Bits bits = marked(Round(load_state<R>(state, lane), by));
    static_cast<T*>(results)[lane] = __builtin_bit_cast(T, bits);
    unsure |= bits == mark ? 1 : 0;
  }
  return unsure != 0;
}

/// Ties are common among data of few bits alone.
template <class R, int Statistic, bool ToOdd>
bool round_moments(const Lanes& state, int lanes, const Goal& goal, void* results) {
  return round_lanes<R, estimate<R, Statistic, ToOdd>>(state, lanes, goal, results) &&
         round_lanes<R, round_variance<R, Statistic == IB_STATISTIC_DEVIATION, ToOdd>>(state, lanes, goal, results);
}

template <class Sum, class Dot, class Moments, bool ToOdd>
consteval void enter(RoundingLoops& loops, int result) {
  RoundingLoops::Loop* plain = loops.of[result];
  plain[IB_STATISTIC_SUM] = round_lanes<Sum, round_sum<false, ToOdd>>;
  plain[IB_STATISTIC_MEAN] = round_lanes<Sum, round_sum<true, ToOdd>>;
  plain[IB_STATISTIC_VARIANCE] = round_lanes<Moments, round_variance<Moments, false, ToOdd>>;
  plain[IB_STATISTIC_DEVIATION] = round_lanes<Moments, round_variance<Moments, true, ToOdd>>;
  RoundingLoops::Loop* bounded = loops.of_bounded[result];
  bounded[IB_STATISTIC_NORM] = round_lanes<Dot, estimate<Dot, IB_STATISTIC_NORM, ToOdd>>;
  bounded[IB_STATISTIC_VARIANCE] = round_moments<Moments, IB_STATISTIC_VARIANCE, ToOdd>;
  bounded[IB_STATISTIC_DEVIATION] = round_moments<Moments, IB_STATISTIC_DEVIATION, ToOdd>;
}

consteval RoundingLoops make_loops() {
  RoundingLoops loops{};
  enter<SumF32, DotF32, MomentsF32, false>(loops, 0);
  enter<SumF32, DotF32, MomentsF32, true>(loops, 1);
  enter<SumF64, DotF64, MomentsF64, false>(loops, 2);
  return loops;
}

}  // namespace

constinit const RoundingLoops rounding_loops = make_loops();

}  // namespace isobit::cpu::IB_ISA
