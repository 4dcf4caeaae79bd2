#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>

#include "base/float_mode.hpp"
#include "base/thread_pool.hpp"
#include "ops/scan/job.hpp"
#include "ops/scan/loops.hpp"
#include "runtime/cpu/block_evaluator.hpp"

namespace isobit::cpu {
namespace {

using running::IbGoal;
using std::int64_t;

// A path has a `State` that starts as `State{}`. `write` stores a state's sum and says whether that is settled. One
// with `loops` takes many values at a time, where those can.

struct WrappingPath {
  using Value = std::uint64_t;
  using State = std::uint64_t;
  static void add(State& state, Value x) { state += x; }
  static void merge(State& state, State other) { state += other; }
  static bool write(State state, const IbGoal& /*goal*/, Value& result) {
    result = state;
    return true;
  }
};

template <class Sums>
struct CertifiedPath {
  using Value = typename Sums::Input;
  using State = typename Sums::IbState;
  using Abreast = StatesAbreast<Sums>;
  const ScanLoopsOf<Sums>& loops;
  static void add(State& state, Value x) { state = Sums::ib_accumulate(state, x, 0); }
  static void merge(State& state, const State& other) { state = Sums::ib_merge(state, other); }
  static bool write(const State& state, const IbGoal& goal, Value& result) {
    result = Sums::ib_finish(state, goal);
    return Sums::ib_is_unsure(result) == 0;
  }
};

/// Replaces only the results that are marked unsure.
template <class Sums>
struct IntegerPath {
  using Value = typename Sums::Input;
  struct State {
    std::array<int64_t, Sums::IB_LIMBS> limbs;
    int since_carry;
  };
  static void add(State& state, Value x) {
    Sums::ib_fixed_add_value(state.limbs.data(), 1, x);
    if (++state.since_carry < Sums::IB_CARRY_INTERVAL) return;
    Sums::ib_fixed_carry(state.limbs.data(), 1);
    state.since_carry = 0;
  }
  static void merge(State& state, const State& other) {
    std::ranges::transform(state.limbs, other.limbs, state.limbs.begin(), std::plus());
    Sums::ib_fixed_carry(state.limbs.data(), 1);
  }
  static bool write(State& state, const IbGoal& goal, Value& result) {
    if (Sums::ib_is_unsure(result) != 0) result = Sums::ib_fixed_prefix(state.limbs.data(), 1, goal);
    return true;
  }
};

constexpr int64_t most_interleaved_lines = 7;

struct Range {
  int64_t first;
  int64_t end;
};

/// Cuts the lines into bands and the steps into splits. A task is one split of one band.
class Scanner {
 public:
  Scanner(const Pass& pass, const ScanJob& scan, const MapLoops& map, const Tuning& tuning, void* results)
      : pass_(pass),
        map_(map),
        layout_(scan.across ? with_lines_last(pass.layout) : pass.layout),
        goal_{1, 0, IB_STATISTIC_SUM, int{scan.to_odd}, tuning.integer_path},
        results_(results),
        threads_(tuning.threads),
        across_(scan.across),
        lines_(pass.layout.output_count()),
        steps_(pass.layout.reduced_count()),
        band_(std::min(lines_, across_ ? block_size : std::max<int64_t>(task_elements / steps_ / 2, 1))),
        bands_(ceil_div(lines_, band_)) {
    // Splits cost a second reading, so they are only for threads that would have no band.
    const int64_t wanted = bands_ >= threads_ ? 1 : std::min<int64_t>(band_ * steps_ / task_elements, 4L * threads_);
    segment_ = ceil_div(steps_, std::max<int64_t>(tuning.splits > 0 ? tuning.splits : wanted, 1));
    splits_ = ceil_div(steps_, segment_);
    packs_lines_ = !across_ && splits_ == 1 && steps_ <= block_size;
  }

  /// Returns whether every result is settled.
  template <class Path>
  bool run(const Path& path) {
    using State = typename Path::State;
    const std::vector<State> offsets = segment_offsets(path);
    std::atomic<bool> settled = true;
    const auto worker = [&](TaskQueue& queue) {
      BlockEvaluator evaluator(pass_, layout_, map_);
      std::vector<State> states(packs_lines_ || stays_abreast(path) ? 0 : band_);
      for (int64_t task = 0; next_task(queue, task);) {
        if (task < bands_) {
          std::ranges::fill(states, State{});
        } else {
          std::copy_n(offsets.begin() + (task - bands_) * band_, band_, states.begin());
        }
        if (!take_task(path, evaluator, task, states, static_cast<typename Path::Value*>(results_))) settled = false;
      }
    };
    run_tasks(bands_ * splits_, threads_, std::cref(worker), Dealing::in_shares);
    return settled;
  }

 private:
  static Layout with_lines_last(const Layout& layout) {
    std::vector<int> order(layout.rank);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::rotate(order, order.begin() + layout.kept_rank);
    return layout.permuted(order);
  }

  /// For each task but those of the last split, the sums of its lines up to its end.
  template <class Path>
  [[nodiscard]] std::vector<typename Path::State> segment_offsets(const Path& path) const {
    const int64_t tasks = bands_ * (splits_ - 1);
    std::vector<typename Path::State> totals(tasks * band_);
    if (tasks == 0) return totals;
    run_tasks(tasks, threads_, [&](TaskQueue& queue) {
      BlockEvaluator evaluator(pass_, layout_, map_);
      for (int64_t task = 0; next_task(queue, task);) {
        // Apart from `totals`, where neighbouring tasks share cache lines.
        std::vector<typename Path::State> states(band_);
        take_task(path, evaluator, task, states, nullptr);
        std::ranges::copy(states, totals.begin() + task * band_);
      }
    });
    for (int64_t at = bands_ * band_; at < tasks * band_; ++at) Path::merge(totals[at], totals[at - bands_ * band_]);
    return totals;
  }

  /// Returns whether its results are settled. Without `results`, it only moves the states of its band on.
  template <class Path>
  bool take_task(const Path& path, BlockEvaluator& evaluator, int64_t task, std::vector<typename Path::State>& states,
                 typename Path::Value* results) const {
    using Value = typename Path::Value;
    const auto place = [&](int64_t at) { return results != nullptr ? results + at : nullptr; };
    bool settled = true;
    if constexpr (requires { path.loops; }) {
      if (across_ && lines_ <= most_interleaved_lines && goal_.distrust == 0) {
        return take_interleaved(path, evaluator, task, states, results);
      }
      if (across_ && goal_.distrust == 0) {
        typename Path::Abreast abreast;
        if (states.empty()) {
          for (auto& field : abreast.field) std::fill_n(field, band_, 0.0);
        }
        for (int line = 0; line < std::ssize(states); ++line) abreast.set(line, states[line]);
        walk<Value>(evaluator, task, [&](int64_t /*line*/, int64_t at, const Value* values, int count) {
          settled &= path.loops.across(abreast, values, place(at), count, goal_.to_odd != 0);
        });
        for (int line = 0; line < std::ssize(states); ++line) states[line] = abreast.get(line);
        return settled;
      }
    }
    walk<Value>(evaluator, task, [&](int64_t line, int64_t at, const Value* values, int count) {
      settled &= packs_lines_ ? take_lines(path, values, place(at), count)
                              : take_piece(path, &states[line], values, place(at), count, across_);
    });
    return settled;
  }

  /// Whether no state comes from another task or goes to one.
  template <class Path>
  [[nodiscard]] bool stays_abreast(const Path& /*path*/) const {
    return requires(Path path) { path.loops; } && across_ && lines_ > most_interleaved_lines && goal_.distrust == 0 &&
           splits_ == 1;
  }

  /// A few lines side by side would not fill a vector, so each is taken out of the block and summed along its steps.
  template <class Path>
  bool take_interleaved(const Path& path, BlockEvaluator& evaluator, int64_t task,
                        std::vector<typename Path::State>& states, typename Path::Value* results) const {
    using Value = typename Path::Value;
    const int64_t end = std::min(steps_, (task + 1) * segment_);
    std::array<Value, block_size> line_values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<Value, block_size> sums;         // NOLINT(cppcoreguidelines-pro-type-member-init)
    bool settled = true;
    for (int64_t step = task * segment_; step < end; step += block_size / lines_) {
      const auto count = static_cast<int>(std::min(end - step, block_size / lines_));
      evaluator.run(step * lines_, static_cast<int>(count * lines_));
      for (int64_t line = 0; line < lines_; ++line) {
        map_.gather->of[std::countr_zero(sizeof(Value))](
            line_values.data(), static_cast<const Value*>(evaluator.first_output()) + line, lines_, count);
        settled &= take_piece(path, &states[line], line_values.data(), results != nullptr ? sums.data() : nullptr,
                              count, false);
        for (int k = 0; results != nullptr && k < count; ++k) results[(step + k) * lines_ + line] = sums[k];
      }
    }
    return settled;
  }

  template <class Path>
  bool take_piece(const Path& path, typename Path::State* states, const typename Path::Value* values,
                  typename Path::Value* results, int count, bool across) const {
    if constexpr (requires { path.loops; }) {
      if (goal_.distrust == 0 && path.loops.along(*states, values, results, count, count, goal_.to_odd != 0))
        return true;
    }
    bool settled = true;
    const auto take = [&, goal = goal_](auto& state, int k) {
      Path::add(state, values[k]);
      if (results != nullptr) settled &= Path::write(state, goal, results[k]);
    };
    if (across) {
      for (int k = 0; k < count; ++k) take(states[k], k);
      return settled;
    }
    auto state = *states;
    for (int k = 0; k < count; ++k) take(state, k);
    *states = state;
    return settled;
  }

  template <class Path>
  bool take_lines(const Path& path, const typename Path::Value* values, typename Path::Value* results,
                  int count) const {
    const auto length = static_cast<int>(steps_);
    if constexpr (requires { path.loops; }) {
      typename Path::State zero{};
      if (goal_.distrust == 0 && path.loops.along(zero, values, results, count, length, goal_.to_odd != 0)) return true;
    }
    bool settled = true;
    for (int start = 0; start < count; start += length) {
      typename Path::State state{};
      settled &= take_piece(path, &state, values + start, results + start, length, false);
    }
    return settled;
  }

  /// Calls `visit(line within the band, index of the result, values, count)` for the pieces of a task, in the order of
  /// the results. A piece is the band's lines at one step if the scan runs across, else neighbouring steps of a line,
  /// or whole lines if it packs them.
  template <class Value, class Visit>
  void walk(BlockEvaluator& evaluator, int64_t task, const Visit& visit) const {
    const int64_t first_line = task % bands_ * band_;
    const int64_t first_step = task / bands_ * segment_;
    const Range lines{first_line, std::min(lines_, first_line + band_)};
    const Range steps{first_step, std::min(steps_, first_step + segment_)};
    const Range rows = across_ ? steps : lines;
    const Range columns = across_ ? lines : steps;
    const int64_t row_length = across_ ? lines_ : steps_;
    // Whole rows follow each other, so one block can serve several.
    const bool whole_rows = columns.end - columns.first == row_length;
    const int64_t in_block = whole_rows && row_length < block_size ? block_size / row_length * row_length : block_size;
    if (packs_lines_) {
      for (int64_t at = lines.first * steps_; at < lines.end * steps_; at += in_block) {
        const auto count = static_cast<int>(std::min(in_block, lines.end * steps_ - at));
        evaluator.run(at, count);
        visit(0, at, static_cast<const Value*>(evaluator.first_output()), count);
      }
      return;
    }
    Range block{0, 0};
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const int64_t start = row * row_length;
      const int64_t end = start + columns.end;
      for (int64_t at = start + columns.first; at < end; at = std::min(end, block.end)) {
        if (at >= block.end) {
          block = {at, std::min(at + in_block, whole_rows ? rows.end * row_length : end)};
          evaluator.run(at, static_cast<int>(block.end - at));
        }
        visit((across_ ? at - start : row) - first_line, at,
              static_cast<const Value*>(evaluator.first_output()) + (at - block.first),
              static_cast<int>(std::min(end, block.end) - at));
      }
    }
  }

  const Pass& pass_;
  const MapLoops& map_;
  /// In the order of the results.
  Layout layout_;
  IbGoal goal_;
  void* results_;
  int threads_;
  bool across_;
  int64_t lines_;
  int64_t steps_;
  int64_t band_;
  int64_t bands_;
  int64_t segment_ = 1;
  int64_t splits_ = 1;
  bool packs_lines_ = false;
};

template <class Sums>
void scan_exactly(Scanner& scanner, const ScanLoopsOf<Sums>& loops) {
  if (!scanner.run(CertifiedPath<Sums>{loops})) scanner.run(IntegerPath<Sums>{});
}

}  // namespace
}  // namespace isobit::cpu

void isobit::ScanJob::run(const cpu::Context& context) const {
  using namespace cpu;
  const StandardFloatMode mode;
  Scanner scanner(pass, *this, context.loops(map_loops), context.tuning, output.handle);
  switch (pass.program.output_type(0)) {
    case DType::f32: scan_exactly(scanner, context.loops(scan_loops).f32); break;
    case DType::f64: scan_exactly(scanner, context.loops(scan_loops).f64); break;
    default: scanner.run(WrappingPath{}); break;
  }
}
