#include "cpu/reduce.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

#include "base/thread_pool.hpp"
#include "cpu/block_evaluator.hpp"

namespace isobit::cpu {
namespace {

/// A reduction as a stream of (outer, length, width) elements, reduced along length. The accumulators lie along width,
/// in tiles of at most a block. Where width is narrow, several rows lie side by side and are merged at the end.
struct Arrangement {
  Layout layout;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t width;
  std::int64_t elements;
  std::int64_t tiles;
  int tile_width;
  int rows_abreast = 1;

  explicit Arrangement(const Layout& original) : length(original.reduced_count()) {
    // Short rows are not worth a merge each, so they are read across, at the price of a gather.
    const int kept_outside = length <= 48 ? 0 : original.kept_rank - int{original.runs_across_outputs()};
    std::vector<int> order(original.rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + kept_outside, order.begin() + original.kept_rank, order.end());
    layout = original.permuted(order);
    layout.kept_rank = layout.rank;
    layout = collapse(layout, false);

    outer = original.count(0, kept_outside);
    width = original.count(kept_outside, original.kept_rank);
    elements = outer * length * width;
    // A gather returns to the same cache lines for each row, so they must all fit in the first level.
    const bool gathers = kept_outside < original.kept_rank && !original.runs_across_outputs();
    tile_width = static_cast<int>(std::min<std::int64_t>(width, gathers ? 128 : block_size));
    tiles = ceil_div(width, tile_width);
    while (tile_width * rows_abreast < 64 && std::int64_t{8} * rows_abreast <= length) rows_abreast *= 2;
  }

  [[nodiscard]] std::int64_t units() const { return outer * tiles; }
  [[nodiscard]] std::int64_t first_column(std::int64_t unit) const { return unit % tiles * tile_width; }
  [[nodiscard]] std::int64_t first_output(std::int64_t unit) const { return unit / tiles * width + first_column(unit); }
  [[nodiscard]] int columns(std::int64_t unit) const {
    return static_cast<int>(std::min<std::int64_t>(tile_width, width - first_column(unit)));
  }
};

/// One thread's evaluator and accumulators.
class Worker {
 public:
  Worker(const ReduceJob& job, const Arrangement& plan)
      : loops_(job.loops), plan_(plan), evaluator_(job.pass, plan.layout, job.map) {}

  /// Reduces some rows of one tile.
  const Lanes& reduce(std::int64_t unit, std::int64_t first_row, std::int64_t end_row) {
    const int columns = plan_.columns(unit);
    const int lanes = columns * plan_.rows_abreast;
    const std::int64_t base = unit / plan_.tiles * plan_.length * plan_.width + plan_.first_column(unit);
    const int rows_per_block = plan_.tiles > 1 ? 1 : block_size / lanes * plan_.rows_abreast;
    loops_.start(*state_, lanes);
    for (std::int64_t row = first_row; row < end_row; row += rows_per_block) {
      const int count = static_cast<int>(std::min<std::int64_t>(rows_per_block, end_row - row)) * columns;
      const std::int64_t first = base + row * plan_.width;
      evaluator_.run(first, count);
      // The processor foresees neither the jump to a tile's next row nor the next page.
      const std::int64_t later = first + 2 * plan_.width * rows_per_block;
      loops_.accumulate(*state_, lanes, evaluator_.first_output(), evaluator_.last_output(), count,
                        evaluator_.upcoming(later < plan_.elements ? later : first));
    }
    for (int half = lanes / 2; half >= columns; half /= 2) loops_.merge(*state_, half, *state_, half);
    return *state_;
  }

 private:
  const ReducerLoops& loops_;
  const Arrangement& plan_;
  BlockEvaluator evaluator_;
  std::unique_ptr<Lanes> state_ = std::make_unique_for_overwrite<Lanes>();
};

bool finish_unit(const ReduceJob& job, const Arrangement& plan, std::int64_t unit, const Lanes& state) {
  const std::int64_t output = plan.first_output(unit);
  return job.loops.finish(state, plan.columns(unit), job.goal(output), job.result(output));
}

bool reduce_whole_units(const ReduceJob& job, const Arrangement& plan) {
  const std::int64_t units_per_task = ceil_div(task_elements, std::max<std::int64_t>(plan.length, 1) * plan.tile_width);
  std::atomic<bool> unsure = false;
  run_tasks(ceil_div(plan.units(), units_per_task), job.tuning.threads, [&](TaskQueue& queue) {
    Worker worker(job, plan);
    for (std::int64_t task = 0; next_task(queue, task);) {
      const std::int64_t end = std::min(plan.units(), (task + 1) * units_per_task);
      for (std::int64_t unit = task * units_per_task; unit < end; ++unit) {
        if (finish_unit(job, plan, unit, worker.reduce(unit, 0, plan.length))) unsure = true;
      }
    }
  });
  return unsure;
}

bool reduce_split_units(const ReduceJob& job, const Arrangement& plan, std::int64_t splits) {
  struct Total {
    Lanes state;
    std::mutex mutex;
  };
  const std::int64_t units = plan.units();
  const auto totals = std::make_unique_for_overwrite<Total[]>(units);
  for (std::int64_t unit = 0; unit < units; ++unit) job.loops.start(totals[unit].state, plan.columns(unit));
  const std::int64_t rows = ceil_div(plan.length, splits);
  run_tasks(units * splits, job.tuning.threads, [&](TaskQueue& queue) {
    Worker worker(job, plan);
    for (std::int64_t task = 0; next_task(queue, task);) {
      const std::int64_t unit = task % units;
      const std::int64_t first_row = task / units * rows;
      const Lanes& part = worker.reduce(unit, first_row, std::min(plan.length, first_row + rows));
      const std::lock_guard lock(totals[unit].mutex);
      job.loops.merge(totals[unit].state, plan.columns(unit), part, 0);
    }
  });
  bool unsure = false;
  for (std::int64_t unit = 0; unit < units; ++unit) unsure |= finish_unit(job, plan, unit, totals[unit].state);
  return unsure;
}

std::int64_t choose_splits(const Arrangement& plan, const Tuning& tuning) {
  // Each unit that is split holds a total, so only a few may be.
  if (plan.units() >= std::int64_t{16} * tuning.threads) return 1;
  if (tuning.splits > 0) return tuning.splits;
  // Short parts balance the load, and keep running totals and so their rounding errors small.
  const std::int64_t elements = plan.length * plan.tile_width;
  const std::int64_t part = std::clamp(elements * plan.units() / tuning.threads / 8, task_elements, 8 * task_elements);
  return std::max<std::int64_t>(elements / part, 1);
}

}  // namespace

Goal ReduceJob::goal(std::int64_t first_output) const {
  const auto* counts = reduction.counts ? static_cast<const std::int64_t*>(reduction.counts->handle) : nullptr;
  return {.count = pass.layout.reduced_count(),
          .ddof = reduction.ddof,
          .counts = counts == nullptr ? nullptr : counts + first_output,
          .statistic = reduction.reducer.statistic,
          .to_odd = reduction.reducer.to_odd,
          .distrust = tuning.integer_path != 0};
}

std::byte* ReduceJob::result(std::int64_t output) const { return results + output * result_bytes; }

bool reduce_in_lanes(const ReduceJob& job) {
  const Arrangement plan(job.pass.layout);
  const std::int64_t splits = choose_splits(plan, job.tuning);
  return splits == 1 ? reduce_whole_units(job, plan) : reduce_split_units(job, plan, splits);
}

}  // namespace isobit::cpu
