// Along a line, values are split at two fixed bit positions, as in Rump, Ogita and Oishi's extraction. The parts then
// add without rounding, so one addition of two running sums gives each result. Lower bits go to the state's slack.

#include "ops/scan/loops.hpp"

#include "runtime/cpu/vectors.hpp"

namespace isobit::cpu::IB_ISA {
namespace {

constexpr int lanes = lanes_of<f64>;
/// Fewer than 2^this parts are added: a block's, and the state's two.
constexpr int count_bits = 10;
static_assert(block_size + 2 < 1 << count_bits);

template <class T>
struct Parts {
  T high;
  T low;
  T rest;
};

class Splitter {
 public:
  /// For values whose magnitudes add up to `reach`.
  explicit Splitter(f64 reach) {
    const i32 exponent = ib_scale_f64(reach > 0x1p-900 ? reach : 0x1p-900) - 1022;
    high_ = 1.5 * ib_power_of_two_f64(exponent + 3);
    low_ = high_ * ib_power_of_two_f64(count_bits - 52);
  }

  template <class T>
  [[gnu::always_inline]] Parts<T> operator()(T x) const {
    const T high = (x + high_) - high_;
    const T low = ((x - high) + low_) - low_;
    return {high, low, (x - high) - low};
  }

 private:
  /// Adding one rounds a value to a multiple of its last bit.
  f64 high_;
  f64 low_;
};

/// These additions are exact, so they may go in pairs, which halves the wait for each.
IB_FN void add_up(f64* __restrict high, f64* __restrict low, int count, f64 high_sum, f64 low_sum) {
  int k = 0;
  for (; k + 2 <= count; k += 2) {
    const f64 high_pair = high[k] + high[k + 1];
    const f64 low_pair = low[k] + low[k + 1];
    high[k] += high_sum;
    low[k] += low_sum;
    high[k + 1] = high_sum += high_pair;
    low[k + 1] = low_sum += low_pair;
  }
  if (k == count) return;
  high[k] += high_sum;
  low[k] += low_sum;
}

/// Each lane with those before it.
template <int Span = 1>
IB_FN Vector_f64 running_sums(Vector_f64 x) {
  if constexpr (Span == lanes) {
    return x;
  } else {
    // The upper half of each group of 2 Span lanes takes the last sum of the lower.
    return [&]<int... K>(std::integer_sequence<int, K...>) __attribute__((always_inline)) {
      return running_sums<2 * Span>(
          x + pick_lanes<f64, ((K & Span) != 0 ? K / Span * Span - 1 : lanes)...>(x, Vector_f64{}));
    }(std::make_integer_sequence<int, lanes>());
  }
}

/// The running sums of each row, from `before` on, for values that add up exactly in any order.
IB_FN void add_up_rows(Vector_f64* values, int count, int row, f64 before) {
  Vector_f64 total = splat<Vector_f64>(before);
  for (int v = 0; v * lanes < count; ++v) {
    const Vector_f64 own = running_sums(values[v]);
    values[v] = total + own;
    total += splat<Vector_f64>(own[lanes - 1]);
  }
  auto* const sums = reinterpret_cast<f64*>(values);
  for (int start = count - row; start > 0; start -= row) {
    const f64 earlier = sums[start - 1] - before;
    for (int k = start; k < start + row; ++k) sums[k] -= earlier;
  }
}

/// `along` for f32 values that add up exactly in one f64, by the GPU's estimate. Others are left to the splitter.
bool along_in_one(running::F32Sums::IbState& state, const f32* values, f32* __restrict results, int count, int row) {
  using Sums = running::F32Sums;
  Sums::IbRunSurvey survey = Sums::ib_survey_start();
  u32 most = 0;
  for (int k = 0; k < count; ++k) {
    const u32 size = 2 * ib_bits_f32(values[k]);
    most = size > most ? size : most;
    survey.least = size - 1 < survey.least ? size - 1 : survey.least;
  }
  survey.magnitude = ib_from_bits_f32(most >> 1) * static_cast<f32>(row);
  if (Sums::ib_adds_exactly(survey, survey.magnitude / 2) == 0) return false;
  if (row < count) {
    for (int start = 0; start < count; start += row) {
      f64 sum = 0;
      for (int k = start; k < start + row; ++k) results[k] = static_cast<f32>(sum += values[k]);
    }
    return true;
  }
  Vector_f64 vectors[block_size / lanes];
  auto* const sums = reinterpret_cast<f64*>(vectors);
  vectors[(count - 1) / lanes] = Vector_f64{};
  for (int k = 0; k < count; ++k) sums[k] = values[k];
  add_up_rows(vectors, count, count, 0);
  if (results != nullptr) {
    const Sums::IbEstimate start = Sums::ib_estimate_start(state, survey, 1);
    if (start.sure == 0) return false;
    const f64 lowest = start.sum.high - start.margin;
    const f64 highest = start.sum.high + start.margin;
    u32 differing = 0;
    for (int k = 0; k < count; ++k) {
      results[k] = static_cast<f32>(highest + sums[k]);
      differing |= ib_bits_f32(results[k]) ^ ib_bits_f32(static_cast<f32>(lowest + sums[k]));
    }
    if (differing != 0) return false;
  }
  state = Sums::ib_cascade(state, 0, 0, sums[count - 1]);
  return true;
}

template <class Sums>
struct Scan {
  using Value = typename Sums::Input;
  using State = typename Sums::IbState;

  /// Rounds sums that have no slack. Those of float32 values mostly fit one float64, and then need only a conversion.
  template <bool ToOdd>
  [[gnu::always_inline]] static void round_exact(Value* __restrict results, const f64* high, const f64* low,
                                                 int count) {
    if constexpr (sizeof(Value) == 4 && !ToOdd) {
      u64 rests = 0;
      for (int k = 0; k < count; ++k) {
        const f64 sum = high[k] + low[k];
        rests |= ib_bits_f64(ib_sum_error_f64(high[k], low[k], sum));
        results[k] = static_cast<f32>(sum);
      }
      if (rests << 1 == 0) return;
    }
    for (int k = 0; k < count; ++k) results[k] = Sums::ib_round_pair(high[k], low[k], ToOdd);
  }

  /// Returns whether the slack leaves each rounding as it is.
  template <bool ToOdd>
  [[gnu::always_inline]] static bool round(Value* __restrict results, const f64* high, const f64* low, int count,
                                           f64 slack) {
    if (slack == 0) {
      round_exact<ToOdd>(results, high, low, count);
      return true;
    }
    int differing = 0;
    for (int k = 0; k < count; ++k) {
      const f64 margin = Sums::ib_margin(running::ib_ball_f64(high[k], low[k], slack));
      results[k] = Sums::ib_round_pair(high[k], low[k] - margin, ToOdd);
      // An end that is 0 may have either sign.
      differing += int{results[k] != Sums::ib_round_pair(high[k], low[k] + margin, ToOdd)} | int{results[k] == 0};
    }
    return differing == 0;
  }

  static bool along(State& state, const Value* values, Value* results, int count, int row, bool to_odd) {
    if (const f64 special = state.field[Sums::IB_SPECIAL_FIELD]; special != special) {
      for (int k = 0; results != nullptr && k < count; ++k) results[k] = static_cast<Value>(ib_nan_f64());
      return true;
    }
    if constexpr (sizeof(Value) == 4) {
      if (!to_odd && along_in_one(state, values, results, count, row)) return true;
    }
    Vector_f64 highs[block_size / lanes];
    Vector_f64 lows[block_size / lanes];
    auto* const high = reinterpret_cast<f64*>(highs);
    auto* const low = reinterpret_cast<f64*>(lows);
    const int vectors = (count + lanes - 1) / lanes;
    highs[vectors - 1] = Vector_f64{};
    for (int k = 0; k < count; ++k) high[k] = values[k];

    Vector_f64 sizes[2]{};
    for (int v = 0; v < vectors; v += 2) {
      sizes[0] += vector_abs(highs[v]);
      if (v + 1 < vectors) sizes[1] += vector_abs(highs[v + 1]);
    }
    const f64 reach = sum_across(sizes[0] + sizes[1]) + ib_abs_f64(state.field[0]) + ib_abs_f64(state.field[1]);
    if (!(reach < 0x1p1000)) return false;

    const Splitter split(reach);
    Parts<Vector_f64> totals{};
    for (int v = 0; v < vectors; ++v) {
      const Parts<Vector_f64> parts = split(highs[v]);
      totals.high += highs[v] = parts.high;
      totals.low += lows[v] = parts.low;
      totals.rest += vector_abs(parts.rest);
    }
    const Parts<f64> first = split(state.field[0]);
    const Parts<f64> second = split(state.field[1]);
    const f64 high_before = first.high + second.high;
    const f64 low_before = first.low + second.low;
    const f64 slack = state.field[2] + sum_across(totals.rest) + ib_abs_f64(first.rest) + ib_abs_f64(second.rest);
    if (results != nullptr) {
      if (lanes > 2 && row >= 4 * lanes) {
        add_up_rows(highs, count, row, high_before);
        add_up_rows(lows, count, row, low_before);
      } else {
        for (int start = 0; start < count; start += row)
          add_up(high + start, low + start, row, high_before, low_before);
      }
      if (!(to_odd ? round<true> : round<false>)(results, high, low, count, slack)) return false;
    }
    state.field[0] = high_before + sum_across(totals.high);
    state.field[1] = low_before + sum_across(totals.low);
    state.field[2] = slack;
    return true;
  }

  template <bool ToOdd>
  static bool finish_across(const StatesAbreast<Sums>& states, Value* __restrict results, int count) {
    u64 inexact = 0;
    for (int k = 0; k < count; ++k) {
      const State state = states.get(k);
      inexact |= ib_bits_f64(ib_abs_f64(state.field[0]) < 0x1p1000 ? state.field[2] : 1);
    }
    if (inexact == 0) {
      round_exact<ToOdd>(results, states.field[0], states.field[1], count);
      return true;
    }
    int unsure = 0;
    for (int k = 0; k < count; ++k) {
      results[k] = Sums::ib_finish(states.get(k), {1, 0, IB_STATISTIC_SUM, ToOdd, 0});
      unsure += Sums::ib_is_unsure(results[k]);
    }
    return unsure == 0;
  }

  static bool across(StatesAbreast<Sums>& states, const Value* __restrict values, Value* results, int count,
                     bool to_odd) {
    // Two levels of f64 round with one addition. Anything that is not finite leaves a slack that is not 0.
    if (sizeof(Value) == 8 && results != nullptr) {
      u64 inexact = 0;
      IB_INDEPENDENT_ITERATIONS
      for (int k = 0; k < count; ++k) {
        const State state = Sums::ib_accumulate(states.get(k), values[k], 0);
        states.set(k, state);
        results[k] = static_cast<Value>(state.field[0] + state.field[1]);
        inexact |= ib_bits_f64(state.field[2]);
      }
      if (inexact == 0) return true;
    } else {
      for (int k = 0; k < count; ++k) states.set(k, Sums::ib_accumulate(states.get(k), values[k], 0));
    }
    return results == nullptr || (to_odd ? finish_across<true> : finish_across<false>)(states, results, count);
  }
};

}  // namespace

extern constexpr ScanLoops scan_loops{{Scan<running::F32Sums>::along, Scan<running::F32Sums>::across},
                                      {Scan<running::F64Sums>::along, Scan<running::F64Sums>::across}};

}  // namespace isobit::cpu::IB_ISA
