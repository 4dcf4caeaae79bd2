#include "ops/reduce/cpu/arrangement.hpp"

namespace isobit::cpu {
namespace {

/// How many of the kept axes stay outside the reduced ones.
int count_outer_axes(const Layout& layout, const Shortcuts& shortcuts, bool is_across) {
  const std::int64_t length = layout.reduced_count();
  // Short outputs are read across, at the price of a gather.
  const bool is_short = length <= longest_gathered_output;
  if (is_across) return !is_short || layout.extents[layout.kept_rank - 1] >= 96 ? layout.kept_rank - 1 : 0;
  const bool in_runs = shortcuts.tiles == nullptr ? !is_short : length >= shortcuts.tiles->shortest_run;
  return in_runs ? layout.kept_rank : 0;
}

double guess_output_time(const ReduceCall& job, const Shortcuts& shortcuts, const Layout& layout) {
  const Reducer& reducer = job.reduction.reducer;
  const bool is_exact = reducer.kind == ReducerKind::exact;
  double element = reducer.has_moments() ? 1.2 : 0.6;
  if (shortcuts.tiles != nullptr) element = (is_exact ? 0.025 : 0.015) * shortcuts.value_bytes;
  if (shortcuts.are_bounded) element *= reducer.has_moments() ? 3 : 2;
  if (shortcuts.value > 0) element += 0.05 * job.pass.program.cost();
  for (const Stream& stream : layout.streams) {
    const bool has_runs = stream.strides[layout.rank - 1] == 1 && layout.extents[layout.rank - 1] >= 32;
    if (stream.item_bytes > 0 && !has_runs) element += 0.3;
  }
  return element * static_cast<double>(job.pass.layout.reduced_count()) + (reducer.has_moments() ? 4 : 0.5);
}

}  // namespace

Arrangement::Arrangement(const ReduceCall& job, const Shortcuts& shortcuts)
    : layout(job.pass.layout), length(layout.reduced_count()) {
  const int kept_rank = layout.kept_rank;
  const bool is_across = layout.runs_across_outputs();
  const int outer_axes = count_outer_axes(layout, shortcuts, is_across);
  outer = layout.count(0, outer_axes);
  width = layout.count(outer_axes, kept_rank);
  elements = outer * length * width;
  in_runs = outer_axes == kept_rank;
  AxisOrder order = given_order(layout.rank);
  std::rotate(order.begin() + outer_axes, order.begin() + kept_rank, order.end());
  rearrange(layout, order, layout.rank, false);
  output_time = guess_output_time(job, shortcuts, layout);

  groups = in_runs ? 1 : outer;
  group_width = in_runs ? outer : width;
  // A gather returns to the same cache lines for each row, so they must all fit in the first level.
  const int widest = is_across ? block_size : length <= 8 ? 256 : 128;
  const auto runs_per_task = static_cast<int>(std::clamp(task_time / output_time, 1.0, 256.0));
  tile_width = static_cast<int>(std::min<std::int64_t>(group_width, in_runs ? runs_per_task : widest));
  tiles = ceil_div(group_width, tile_width);
  const auto can_double = [&](int most_lanes, std::int64_t fewest_rows) {
    return 2 * tile_width * rows_abreast <= most_lanes && 2 * fewest_rows * rows_abreast <= length;
  };
  while (!in_runs && tiles == 1 && (can_double(127, 4) || (shortcuts.tiles != nullptr && can_double(block_size, 24)))) {
    rows_abreast *= 2;
  }
}

}  // namespace isobit::cpu
