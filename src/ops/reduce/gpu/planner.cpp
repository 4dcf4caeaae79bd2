#include "ops/reduce/gpu/planner.hpp"

#include <algorithm>

namespace isobit::gpu {
namespace {

using std::int64_t;

constexpr int64_t max_splits = 65535;
/// Per multiprocessor. With 64 bytes in flight each, they keep memory busy.
constexpr int resident_threads = 1024;
/// The effort of adding a term to limbs.
constexpr double fixed_point_term = 300;

/// Up to this many elements, the host takes longer to launch a reduction than a large GPU takes to run it.
constexpr int64_t small_reduction = 1 << 23;
/// The most terms that a thread adds to limbs when its group redoes its own outputs. Beyond that, hard data would take
/// far longer than with a launch that spreads them over the device.
constexpr int64_t longest_own_redo = 2048;
/// The most parts that a thread merges when its group finishes for the others.
constexpr int64_t longest_join = 16;

int64_t ceil_power_of_two(int64_t value) { return value <= 1 ? 1 : 2 * floor_power_of_two(value - 1); }

/// Scratch memory for `splits` parts of each output stays a small share of what the outputs' elements take.
int64_t affordable_splits(const Layout& layout, int64_t part_bytes, int64_t share) {
  int widest = 1;
  for (const Stream& stream : layout.streams) widest = std::max(widest, stream.item_bytes);
  return std::max<int64_t>(layout.reduced_count() / (share * part_bytes) * widest, 1);
}

/// Whether each step loads only what neighbouring threads share, such as an integral's nodes, for a program that is
/// long enough to keep the float unit busy and short enough to copy.
bool is_bound_by_arithmetic(const Pass& pass, const Access& access) {
  for (std::size_t s = 0; s < access.loads.size(); ++s) {
    if (access.loads[s] != Load::repeated && (access.still >> s & 1) == 0) return false;
  }
  return pass.program.cost() >= 24 && pass.program.cost() * access.vector <= 200;
}

/// The many levels of a partial sum would spill from the registers that `resident_threads` leaves to each.
int threads_with_room(const Accumulator& accumulator, int outputs_per_thread) {
  if (accumulator.is_exact() || accumulator.state_bytes() <= 16) return resident_threads;
  const int64_t bytes = accumulator.state_bytes() * outputs_per_thread;
  return bytes <= 40 ? resident_threads : bytes <= 80 ? resident_threads * 3 / 4 : resident_threads / 2;
}

/// The fewest lanes, from `least` to `most`, that leave few threads without an item.
int64_t lanes_that_fill(int64_t items, int group, int64_t least, int64_t most) {
  for (int64_t lanes = least; lanes < most; lanes *= 2) {
    const int64_t width = group / lanes;
    if (5 * items >= 4 * width * ceil_div(items, width) || (lanes > 1 && items < width)) return lanes;
  }
  return most;
}

void share_group(LaunchPlan& plan, int64_t lanes) {
  LaunchArgs& args = plan.args;
  args.lanes = std::min<int64_t>(lanes, plan.grid.group);
  args.width = plan.grid.group / args.lanes;
  if (plan.across && args.lanes > 1 && args.items < args.width) {
    // Whole rows side by side, in multiples of 8 so that every group's loads stay aligned.
    args.width = args.items;
    args.lanes = plan.grid.group / args.width;
    if (args.lanes > 8) args.lanes -= args.lanes % 8;
  }
  args.tiles = ceil_div(args.items, args.width);
  plan.alone = args.lanes == 1;
  plan.grid.x = std::min(args.tiles, max_groups);
}

/// Keeps each of `lanes` threads on an output within `longest` steps a launch. Rounds leave their results as splits do.
void add_rounds(LaunchPlan& plan, int64_t lanes, int64_t longest) {
  if (ceil_div(plan.args.steps, lanes * plan.grid.y) <= longest) return;
  plan.grid.y = std::max<int64_t>(plan.grid.y, 2);
  plan.rounds = ceil_div(ceil_div(plan.args.steps, lanes * plan.grid.y), longest);
}

}  // namespace

// On a CPU launches are cheap, and PoCL takes many seconds to compile the larger kernels.
bool ReducePlanner::joins_stages() const {
  return !budget_.is_set() && (tuning_.join_stages == 0 ? traits_.info.is_gpu : tuning_.join_stages == 1);
}

bool ReducePlanner::can_join(const LaunchPlan& plan) const {
  return joins_stages() && traits_.has_device_fence && plan.args.tiles <= std::min(plan.grid.x, max_joined_tiles);
}

Access ReducePlanner::reduction_access(const Pass& pass, const Accumulator& accumulator, bool across) const {
  const Layout& layout = pass.layout;
  const int64_t elements = layout.count(0, layout.rank);
  // Across outputs, each element of a vector needs an accumulator of its own, and little work needs more threads.
  const bool is_little = elements < small_reduction / 32 && tuning_.vector == 0 && joins_stages();
  const int64_t widest = !across ? 16 : is_little ? 1 : accumulator.state_bytes() > 32 ? 2 : 4;
  const auto max_vector =
      static_cast<int>(std::min(pass.program.cost() > 400 ? 1 : widest, chosen_or(tuning_.vector, 16)));
  Access aligned = choose_access(layout, (across ? layout.kept_rank : layout.rank) - 1, max_vector, 0);
  if (across || aligned.vector > 1 || (elements < small_reduction / 2 && tuning_.vector == 0)) return aligned;
  return peeled_access(layout, max_vector, tuning_.vector > 0 ? 1 : 32).value_or(aligned);
}

int ReducePlanner::own_columns(const Layout& layout, const LaunchPlan& plan, const Accumulator& accumulator) const {
  if (!accumulator.is_exact() || !joins_stages() || plan.access.peeled > 0 || (plan.splits() > 1 && !plan.joins))
    return 0;
  if (layout.count(0, layout.rank) > small_reduction || plan.args.tiles > plan.grid.x) return 0;
  // Eight groups a multiprocessor leave each about this much.
  const int64_t room = std::min<int64_t>(local_bytes() - plan.grid.group * accumulator.state_bytes(), 23 << 10);
  if (room < accumulator.limb_bytes() + 4) return 0;
  const int64_t columns = std::min<int64_t>(floor_power_of_two(room / (accumulator.limb_bytes() + 4)), plan.grid.group);
  const int64_t outputs = std::min(plan.args.width, plan.args.items) * (plan.across ? plan.access.vector : 1);
  const int64_t terms =
      outputs * layout.reduced_count() / columns + ceil_div(outputs, columns) * accumulator.rounding_terms();
  return terms <= longest_own_redo ? static_cast<int>(columns) : 0;
}

LaunchPlan ReducePlanner::reduce(const Pass& pass, const Accumulator& accumulator) const {
  const Layout& layout = pass.layout;
  const bool is_small = layout.count(0, layout.rank) <= small_reduction;
  LaunchPlan plan;
  plan.across = layout.runs_across_outputs() || layout.reduced_count() <= 1;
  plan.access = reduction_access(pass, accumulator, plan.across);
  plan.access.still = still_streams(layout);
  const bool has_long_program = plan.across && is_bound_by_arithmetic(pass, plan.access);
  // The variances of short rows are too often ties.
  plan.spares_arithmetic = has_long_program || (accumulator.takes_pivots() && layout.reduced_count() >= 1024);
  // Such a loop spends a third of its instructions on constants, unless several steps share them from registers.
  const bool shares_constants = has_long_program && traits_.info.is_gpu;
  plan.depth = shares_constants ? static_cast<int>(chosen_or(tuning_.unroll, 4)) : depth_for(pass, plan.access, 64);
  // Sixteen addresses at a time are too many for the registers.
  if (plan.access.vector == 1 && tuning_.unroll == 0) plan.depth = std::min(plan.depth, 8);
  // Along rows, smaller groups wait less at their barriers.
  plan.grid.group = fitting_group(plan.across ? 256 : 128, accumulator.state_bytes());
  LaunchArgs& args = plan.args;
  args.items = layout.output_count() / (plan.across ? plan.access.vector : 1);
  args.steps = plan.across ? layout.reduced_count()
                           : layout.count(layout.kept_rank, layout.rank - 1) * plan.access.row_steps(layout);
  // A short run needs few registers, so more threads make up for it. Small work is not worth more kinds of kernel.
  const bool is_short = !is_small && 2 * args.steps <= plan.depth && tuning_.unroll == 0;
  if (is_short) plan.depth = static_cast<int>(ceil_power_of_two(args.steps));

  // Enough threads on each item to fill the device, as long as each keeps enough steps to be worth its merge.
  const int threads = threads_with_room(accumulator, plan.across ? plan.access.vector : 1);
  plan.resident =
      plan.depth > 1 && !is_short ? std::min(threads / (shares_constants ? 2 : 1) / plan.grid.group, 16) : 0;
  const int64_t groups = resident_groups(std::max(threads / plan.grid.group, 1));
  // Every lane of a row goes through its merges and its rounding, which for moments are worth many more terms.
  const int least_steps = plan.depth * (!plan.across && !is_small && accumulator.has_moments() ? 4 : 1);
  const int64_t worthwhile = floor_power_of_two(args.steps / least_steps);
  const int64_t filling = ceil_power_of_two(groups * plan.grid.group / 2 / args.items);
  int64_t lanes = std::min(filling, worthwhile);
  // Sixteen or more neighbouring items a row, or all of them, keep the loads whole.
  const int64_t most_lanes =
      plan.across ? std::min<int64_t>(worthwhile, std::max(plan.grid.group / 32, 1)) : worthwhile;
  if (plan.across) {
    lanes = std::min(lanes, most_lanes);
    // Single elements are seldom aligned, and neighbouring tiles then fetch the lines between them twice.
    if (!is_small && plan.access.vector == 1) lanes = lanes_that_fill(args.items, plan.grid.group, 1, lanes);
  } else {
    lanes = std::max(lanes, std::min<int64_t>(worthwhile, 32));
  }
  // A little more than the device holds would leave it nearly idle for a second round, so make that several.
  const int64_t capacity = groups * plan.grid.group;
  while (args.items * lanes > capacity && args.items * lanes < 3 * capacity && lanes < most_lanes) lanes *= 2;
  const double element_effort =
      budget_.is_set() ? budget_.per_element(pass, plan.access) + accumulator.term_effort(budget_) : 0;
  const int64_t longest =
      budget_.longest_run(element_effort * plan.access.vector, groups * plan.grid.group, plan.depth);
  // Under a budget, lanes come before rounds, which need scratch memory for every output.
  lanes = std::max(lanes, std::min<int64_t>(ceil_power_of_two(ceil_div(args.steps, longest)), 32));
  share_group(plan, chosen_or(tuning_.lanes, lanes));

  int64_t splits = std::min({groups / args.tiles, args.steps / (args.lanes * plan.depth * 4),
                             affordable_splits(layout, accumulator.state_bytes(), 32)});
  if (is_small && can_join(plan)) splits = std::min(splits, longest_join * args.lanes);
  splits = chosen_or(tuning_.splits, splits);
  // An f32 bound that takes many more terms than this falls short by more than the margin allows for.
  if (accumulator.works_in_f32()) splits = std::max(splits, ceil_div(layout.reduced_count(), args.lanes << 20));
  plan.grid.y = std::clamp<int64_t>(splits, 1, max_splits);
  add_rounds(plan, args.lanes, longest);
  plan.joins = plan.splits() > 1 && plan.splits() <= longest_join * args.lanes && can_join(plan);
  plan.columns = own_columns(layout, plan, accumulator);
  // Finishing an output is like a few more terms.
  plan.effort = (element_count(pass) + 8 * static_cast<double>(layout.output_count())) * element_effort;
  return plan;
}

LaunchPlan ReducePlanner::combine(int64_t outputs, int64_t parts, const Accumulator& accumulator) const {
  LaunchPlan plan;
  plan.across = true;
  plan.grid.group = fitting_group(256, accumulator.state_bytes());
  plan.args.items = outputs;
  plan.args.steps = parts;
  share_group(plan, std::clamp<int64_t>(ceil_power_of_two(parts / 4), 2, std::max(plan.grid.group / 8, 2)));
  return plan;
}

LaunchPlan ReducePlanner::redo(const Pass& pass, const Accumulator& accumulator) const {
  const Layout& layout = pass.layout;
  LaunchPlan plan;
  plan.access = choose_access(layout, layout.rank - 1, 1, 0);
  plan.depth = std::min(depth_for(pass, plan.access, 64), 8);
  // Each thread has limbs of its own in local memory. Small groups pack a multiprocessor's best.
  const auto limb_room = static_cast<int64_t>(std::min<std::size_t>(traits_.local_bytes, 40 << 10));
  const int64_t fitting = floor_power_of_two(limb_room / (accumulator.limb_bytes() + 4));
  const int64_t group = std::min<int64_t>({fitting, group_size(), accumulator.limb_bytes() < 256 ? 64 : 32});
  plan.grid.group = plan.columns = static_cast<int>(group);

  LaunchArgs& args = plan.args;
  args.items = layout.output_count();
  args.steps = layout.reduced_count();
  const double step_effort = budget_.is_set() ? budget_.per_element(pass, plan.access) + fixed_point_term : 0;
  const int64_t longest = budget_.longest_run(step_effort, 0, 32);
  if (budget_.is_set()) {
    plan.effort = element_count(pass) * step_effort + static_cast<double>(args.items * accumulator.limb_bytes() * 8);
  }
  args.lanes = std::min(chosen_or(tuning_.lanes, floor_power_of_two(args.steps / 32)), group);
  plan.alone = args.lanes == 1;
  // Every reduction pays to start these groups, so there are no more than the rare case needs.
  const int64_t groups = resident_groups(plan.alone && accumulator.limb_bytes() < 256 ? 24 : 12);
  const int64_t narrowest = layout.runs_across_outputs() ? std::min<int64_t>(8, group) : 1;
  const int64_t widest = layout.runs_across_outputs() ? group : group / args.lanes;
  args.width =
      std::max(std::min(floor_power_of_two(args.items / groups), widest), std::max(narrowest, group / args.lanes));
  // In a wide tile, an output may get fewer threads than `lanes`.
  if (args.steps > longest) args.width = group / args.lanes;
  args.tiles = ceil_div(args.items, args.width);
  plan.grid.x = std::min(args.tiles, groups);
  if (plan.alone) return plan;

  // Splits may cost one more launch every time, so they are for the reductions that would take too long without.
  const int64_t splits = std::min(
      {groups / args.tiles, args.steps / (group * 64), affordable_splits(layout, accumulator.limb_bytes(), 64)});
  plan.grid.y = std::clamp<int64_t>(chosen_or(tuning_.splits, splits < 3 ? 1 : splits), 1, max_splits);
  add_rounds(plan, args.lanes, longest);
  plan.joins = plan.splits() > 1 && can_join(plan);
  return plan;
}

LaunchPlan ReducePlanner::redo_combine(int64_t outputs, int64_t parts) const {
  LaunchPlan plan;
  plan.grid = {.x = std::min(outputs, resident_groups(2)), .group = group_size()};
  plan.args.items = outputs;
  plan.args.steps = parts;
  return plan;
}

}  // namespace isobit::gpu
