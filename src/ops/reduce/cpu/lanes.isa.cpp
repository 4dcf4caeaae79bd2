#include <type_traits>

#include "ops/reduce/cpu/reducers.hpp"

namespace isobit::cpu::IB_ISA {
namespace {

/// A reducer that applies one associative, commutative operation.
template <class T, T (*Combine)(T, T), T (*Identity)()>
struct Fold {
  using Input = T;
  using IbResult = T;
  enum { IB_FIELDS = 1 };
  struct IbState {
    T field[IB_FIELDS];
  };
  IB_FN IbState ib_start() { return {Identity()}; }
  IB_FN IbState ib_accumulate(IbState state, T x, T /*y*/) { return {Combine(state.field[0], x)}; }
  IB_FN IbState ib_merge(IbState state, IbState other) { return {Combine(state.field[0], other.field[0])}; }
  IB_FN T ib_finish(IbState state, IbGoal /*goal*/) {
    if constexpr (std::is_same_v<T, f32>) return ib_canonical_f32(state.field[0]);
    if constexpr (std::is_same_v<T, f64>) return ib_canonical_f64(state.field[0]);
    return state.field[0];
  }
};

IB_FN IbGoal goal_of_lane(const Goal& goal, int lane) {
  return {goal.counts == nullptr ? goal.count : goal.counts[lane], goal.ddof, static_cast<i32>(goal.statistic),
          i32{goal.to_odd}, i32{goal.distrust}};
}

template <class R>
struct LaneLoops {
  using State = typename R::IbState;
  using Field = std::remove_extent_t<decltype(State::field)>;
  using Input = typename R::Input;
  using Result = typename R::IbResult;
  static constexpr bool is_exact = requires { R::IB_LIMBS; };
  static_assert(R::IB_FIELDS <= Lanes::max_fields);

  IB_FN State load(const Lanes& lanes, int lane) {
    State state;
    IB_UNROLL
    for (int k = 0; k < R::IB_FIELDS; ++k) state.field[k] = reinterpret_cast<const Field*>(lanes.field[k])[lane];
    return state;
  }

  IB_FN void store(Lanes& lanes, int lane, const State& state) {
    IB_UNROLL
    for (int k = 0; k < R::IB_FIELDS; ++k) reinterpret_cast<Field*>(lanes.field[k])[lane] = state.field[k];
  }

  static void start(Lanes& state, int lanes) {
    for (int lane = 0; lane < lanes; ++lane) store(state, lane, R::ib_start());
  }

  IB_FN void add_run(Lanes& state, int first, int count, const Input* x, const Input* y) {
    IB_INDEPENDENT_ITERATIONS
    for (int k = 0; k < count; ++k) store(state, first + k, R::ib_accumulate(load(state, first + k), x[k], y[k]));
  }

  static void accumulate(Lanes& state, int lanes, const void* first, const void* second, int count,
                         const void* upcoming) {
    const auto* x = static_cast<const Input*>(first);
    const auto* y = static_cast<const Input*>(second);
    // A few lines are asked for between short runs: a burst of prefetches would stall the arithmetic.
    constexpr int run = 128 / sizeof(Input);
    for (int row = 0; row < count; row += lanes) {
      const int active = count - row < lanes ? count - row : lanes;
      int lane = 0;
      for (; lane + run <= active; lane += run) {
        __builtin_prefetch(static_cast<const Input*>(upcoming) + row + lane);
        __builtin_prefetch(static_cast<const Input*>(upcoming) + row + lane + run / 2);
        add_run(state, lane, run, x + row + lane, y + row + lane);
      }
      add_run(state, lane, active - lane, x + row + lane, y + row + lane);
    }
  }

  static void merge(Lanes& state, int lanes, const Lanes& other, int first) {
    IB_INDEPENDENT_ITERATIONS
    for (int lane = 0; lane < lanes; ++lane)
      store(state, lane, R::ib_merge(load(state, lane), load(other, first + lane)));
  }

  /// With the goal's choices constant, the loop has no branches.
  template <int Statistic>
  static void finish_plain(const Lanes& state, int lanes, std::int64_t count, Result* __restrict out) {
    for (int lane = 0; lane < lanes; ++lane) out[lane] = R::ib_finish(load(state, lane), {count, 0, Statistic, 0, 0});
  }

  static bool finish(const Lanes& state, int lanes, const Goal& goal, void* results) {
    auto* out = static_cast<Result*>(results);
    if constexpr (is_exact) {
      const bool plain = R::IB_FIELDS <= 4 && goal.counts == nullptr && !goal.to_odd && !goal.distrust;
      if (plain && goal.statistic == Statistic::sum) {
        finish_plain<IB_STATISTIC_SUM>(state, lanes, goal.count, out);
      } else if (plain && goal.statistic == Statistic::mean) {
        finish_plain<IB_STATISTIC_MEAN>(state, lanes, goal.count, out);
      } else {
        for (int lane = 0; lane < lanes; ++lane) out[lane] = R::ib_finish(load(state, lane), goal_of_lane(goal, lane));
      }
      int unsure = 0;
      for (int lane = 0; lane < lanes; ++lane) unsure |= R::ib_is_unsure(out[lane]);
      return unsure != 0;
    } else {
      finish_plain<IB_STATISTIC_SUM>(state, lanes, goal.count, out);
      return false;
    }
  }

  static consteval ReducerLoops table() {
    ReducerLoops loops{};
    loops.start = start;
    loops.accumulate = accumulate;
    loops.merge = merge;
    loops.finish = finish;
    if constexpr (is_exact) {
      loops.limbs = R::IB_LIMBS;
      loops.carry_interval = R::IB_CARRY_INTERVAL;
      loops.is_unsure = [](const void* result) { return R::ib_is_unsure(*static_cast<const Result*>(result)) != 0; };
      loops.fixed_accumulate = [](i64* limbs, const void* x, const void* y, int count) {
        for (int i = 0; i < count; ++i) {
          R::ib_fixed_accumulate(limbs, 1, static_cast<const Input*>(x)[i], static_cast<const Input*>(y)[i]);
        }
      };
      loops.fixed_carry = [](i64* limbs) { R::ib_fixed_carry(limbs, 1); };
      loops.fixed_finish = [](i64* limbs, const Goal& goal, void* out) {
        *static_cast<Result*>(out) = R::ib_fixed_finish(limbs, 1, goal_of_lane(goal, 0));
      };
    }
    return loops;
  }
};

consteval ReduceLoops make_loops() {
  ReduceLoops loops{};
  loops.wrapping_sum = LaneLoops<Fold<u64, ib_add_u64, ib_lowest_u64>>::table();
#define IB_EXTREMES(unused, type, dtype)                                    \
  loops.minimum[static_cast<int>(DType::dtype)] =                           \
      LaneLoops<Fold<type, ib_minimum_##type, ib_highest_##type>>::table(); \
  loops.maximum[static_cast<int>(DType::dtype)] = LaneLoops<Fold<type, ib_maximum_##type, ib_lowest_##type>>::table();
  IB_FOR_all(IB_EXTREMES, );
  loops.position = LaneLoops<PositionSearch>::table();
  loops.exact[0][IB_TERMS_SINGLE][0] = LaneLoops<SumF32>::table();
  loops.exact[0][IB_TERMS_SINGLE][1] = LaneLoops<MomentsF32>::table();
  loops.exact[0][IB_TERMS_PRODUCT][0] = LaneLoops<DotF32>::table();
  loops.exact[1][IB_TERMS_SINGLE][0] = LaneLoops<SumF64>::table();
  loops.exact[1][IB_TERMS_SINGLE][1] = LaneLoops<MomentsF64>::table();
  loops.exact[1][IB_TERMS_PRODUCT][0] = LaneLoops<DotF64>::table();
  loops.exact[1][IB_TERMS_PAIR][0] = LaneLoops<PairSumF64>::table();
  loops.exact[1][IB_TERMS_PAIR][1] = LaneLoops<PairMomentsF64>::table();
  return loops;
}

}  // namespace

constinit const ReduceLoops reduce_loops = make_loops();

}  // namespace isobit::cpu::IB_ISA
