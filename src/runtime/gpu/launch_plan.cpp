#include "runtime/gpu/launch_plan.hpp"

#include <algorithm>
#include <bit>

#include "runtime/pass.hpp"

namespace isobit::gpu {
namespace {

using std::int64_t;

/// Smaller maps are not worth more kinds of kernel.
constexpr int64_t least_with_tail = 1 << 18;

int bytes_per_element(const Layout& layout) {
  int bytes = 0;
  for (const Stream& stream : layout.streams) bytes += stream.item_bytes;
  return bytes;
}

}  // namespace

void LaunchPlan::append_key(std::string& key) const {
  access.append_key(key);
  for (const int number :
       {grid.group >> 8, grid.group, depth, resident, int{across}, int{alone}, int{splits() > 1},
        int{spares_arithmetic}, int{joins}, static_cast<int>(std::bit_width(static_cast<unsigned>(columns)))}) {
    key.push_back(static_cast<char>(number));
  }
}

void LaunchPlan::emit(SourceBuilder& source) const {
  source.define("IB_DEPTH", depth);
  source.define("IB_RESIDENT", resident);
  source.define("IB_ACROSS", across);
  source.define("IB_ALONE", alone);
  source.define("IB_SPLIT", splits() > 1);
  source.define("IB_JOINS", joins);
  source.define("IB_LIMB_SETS", columns);
  source.define("IB_ITEM_OUTPUTS", across ? access.vector : 1);
  if (spares_arithmetic) source.define("IB_SPARES_ARITHMETIC", true);
}

int Planner::group_size(int usual) const {
  return static_cast<int>(floor_power_of_two(std::min<int64_t>(chosen_or(tuning_.group, usual), traits_.max_group)));
}

int Planner::fitting_group(int usual, int64_t bytes) const {
  return static_cast<int>(std::min<int64_t>(group_size(usual), floor_power_of_two(local_bytes() / bytes)));
}

int64_t Planner::local_bytes() const {
  // Some compilers keep a little for themselves.
  return static_cast<int64_t>(std::min<std::size_t>(traits_.local_bytes, 48 << 10)) - 1024;
}

int64_t Planner::resident_groups(int per_unit) const {
  return traits_.info.compute_units * chosen_or(tuning_.groups_per_unit, per_unit);
}

int64_t Planner::looping_groups(int64_t wanted) const {
  return std::min(wanted, tuning_.groups_per_unit > 0 ? resident_groups(0) : max_groups);
}

int Planner::depth_for(const Pass& pass, const Access& access, int bytes_in_flight) const {
  const int bytes = bytes_per_element(pass.layout) * access.vector;
  // A long program hides the wait for memory by itself, and copies of it slow the compiler.
  const int affordable = 256 / ((pass.program.cost() + 4) * access.vector);
  const int64_t wanted = bytes == 0 ? 1 : floor_power_of_two(std::min({bytes_in_flight / bytes, affordable, 16}));
  return static_cast<int>(chosen_or(tuning_.unroll, wanted));
}

LaunchPlan Planner::map(const Pass& pass) const {
  std::size_t widest = 1;
  for (std::size_t k = 0; k < pass.program.outputs.size(); ++k) {
    widest = std::max(widest, item_size(pass.program.output_type(k)));
  }
  const int max_vector = static_cast<int>(chosen_or(tuning_.vector, pass.program.cost() > 400 ? 1 : 16));
  LaunchPlan plan;
  Layout whole = pass.layout;
  const int axis = whole.rank - 1;
  // A single run leaves its last few elements to single loads, and rows take the widest vectors that divide them.
  if (axis == 0 && whole.extents[0] >= (tuning_.vector > 0 ? 16 : least_with_tail)) whole.extents[0] &= -16;
  const auto dividing = static_cast<int>(std::min<int64_t>(max_vector, whole.extents[axis] & -whole.extents[axis]));
  const bool is_large = pass.layout.output_count() >= least_with_tail;
  plan.access = choose_access(whole, axis, is_large ? dividing : max_vector, static_cast<int>(widest));
  plan.args.count = pass.layout.output_count() % plan.access.vector;
  plan.depth = depth_for(pass, plan.access, 16);
  // What a thread spends on its start and on constants shows where there is no memory to wait for.
  const bool is_generated = bytes_per_element(pass.layout) == 0 && pass.program.cost() <= 64 && traits_.info.is_gpu &&
                            pass.layout.output_count() >= 1 << 24;
  if (is_generated) plan.depth = static_cast<int>(chosen_or(tuning_.unroll, 4));
  plan.grid.group = group_size();
  plan.args.items = pass.layout.output_count() / plan.access.vector;
  plan.args.tiles = ceil_div(plan.args.items, int64_t{plan.grid.group} * plan.depth);
  plan.grid.x = is_generated ? std::min(plan.args.tiles, resident_groups(64)) : looping_groups(plan.args.tiles);
  if (budget_.is_set()) {
    const auto stored = static_cast<double>(widest * pass.program.outputs.size());
    plan.effort =
        element_count(pass) * (budget_.per_element(pass, plan.access) + stored * LaunchBudget::effort_per_byte);
  }
  return plan;
}

}  // namespace isobit::gpu
