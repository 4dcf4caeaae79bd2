#include "ops/reduce/cpu/reduce.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/thread_pool.hpp"
#include "ops/reduce/cpu/unit_reducer.hpp"

namespace isobit::cpu {
namespace {

double unit_time(const Arrangement& plan) { return plan.output_time * plan.tile_width; }

/// A thread that joins in must have enough to do to repay its waking.
int choose_threads(const Arrangement& plan, const Tuning& tuning) {
  if (tuning.splits > 0) return tuning.threads;
  const double worthwhile = plan.output_time * static_cast<double>(plan.outer * plan.width) / (2 * task_time);
  return static_cast<int>(std::clamp<double>(worthwhile, 1, tuning.threads));
}

Verdict reduce_whole_units(const ReduceCall& job, const Shortcuts& shortcuts, const Arrangement& plan, int threads) {
  // Longer tasks, as far as they keep the load balanced, give each thread longer stretches of memory.
  const auto fewest = static_cast<std::int64_t>(task_time / unit_time(plan)) + 1;
  const std::int64_t units_per_task =
      even_task(plan.units(), std::clamp(plan.units() / threads / 16, fewest, 16 * fewest), threads);
  std::atomic<bool> unsure = false;
  std::atomic<bool> given_up = false;
  const auto work = [&](TaskQueue& queue) {
    UnitReducer reducer(job, shortcuts, plan);
    for (std::int64_t task = 0; next_task(queue, task);) {
      const std::int64_t end = std::min(plan.units(), (task + 1) * units_per_task);
      for (std::int64_t number = task * units_per_task; number < end && !given_up; ++number) {
        const Arrangement::Unit unit = plan.unit(number);
        const bool is_unsure = reducer.finish(unit, reducer.reduce(unit, 0, plan.length));
        if (is_unsure) unsure = true;
        if (reducer.gives_up(unit, is_unsure)) given_up = true;
      }
    }
  };
  run_tasks(ceil_div(plan.units(), units_per_task), threads, std::cref(work), Dealing::in_shares);
  return given_up ? Verdict::given_up : unsure ? Verdict::unsure : Verdict::sure;
}

Verdict reduce_split_units(const ReduceCall& job, const Shortcuts& shortcuts, const Arrangement& plan, int threads,
                           std::int64_t splits) {
  struct Total {
    Lanes state;
    std::mutex mutex;
    std::int64_t parts = 0;
  };
  const std::int64_t units = plan.units();
  const auto totals = std::make_unique_for_overwrite<Total[]>(units);
  const std::int64_t rows = ceil_div(plan.length, splits);
  std::atomic<bool> unsure = false;
  const auto work = [&](TaskQueue& queue) {
    UnitReducer reducer(job, shortcuts, plan);
    for (std::int64_t task = 0; next_task(queue, task);) {
      const Arrangement::Unit unit = plan.unit(task % units);
      const std::int64_t first_row = std::min(plan.length, task / units * rows);
      const Lanes& part = reducer.reduce(unit, first_row, std::min(plan.length, first_row + rows));
      Total& total = totals[task % units];
      const std::lock_guard lock(total.mutex);
      if (total.parts == 0) job.loops.start(total.state, unit.columns);
      job.loops.merge(total.state, unit.columns, part, 0);
      if (++total.parts == splits && reducer.finish(unit, total.state)) unsure = true;
    }
  };
  run_tasks(units * splits, threads, std::cref(work), Dealing::in_shares);
  return unsure ? Verdict::unsure : Verdict::sure;
}

std::int64_t choose_splits(const Arrangement& plan, const Tuning& tuning, int threads) {
  // Each unit that is split holds a total, so only a few may be.
  if (plan.units() >= std::int64_t{16} * threads) return 1;
  if (tuning.splits > 0) return tuning.splits;
  // Short parts balance the load, and keep running totals and so their rounding errors small.
  const double share = unit_time(plan) * static_cast<double>(plan.units()) / threads / 8;
  const double part = std::clamp(threads > 1 ? share : unit_time(plan), task_time, 16 * task_time);
  return std::max<std::int64_t>(static_cast<std::int64_t>(unit_time(plan) / part), 1);
}

}  // namespace

Goal ReduceCall::goal(std::int64_t first_output) const {
  const auto* counts = reduction.counts ? static_cast<const std::int64_t*>(reduction.counts->handle) : nullptr;
  return {.count = pass.layout.reduced_count(),
          .ddof = reduction.ddof,
          .counts = counts == nullptr ? nullptr : counts + first_output,
          .statistic = reduction.reducer.statistic,
          .to_odd = reduction.reducer.to_odd,
          .distrust = tuning.integer_path != 0};
}

std::byte* ReduceCall::result(std::int64_t output) const { return results + output * result_bytes; }

Verdict reduce_in_lanes(const ReduceCall& job, const Shortcuts& shortcuts) {
  const Arrangement plan(job, shortcuts);
  const int threads = choose_threads(plan, job.tuning);
  const std::int64_t splits = choose_splits(plan, job.tuning, threads);
  return splits == 1 ? reduce_whole_units(job, shortcuts, plan, threads)
                     : reduce_split_units(job, shortcuts, plan, threads, splits);
}

}  // namespace isobit::cpu
