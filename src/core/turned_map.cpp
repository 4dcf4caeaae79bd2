#include "core/turned_map.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/gpu/pipeline.hpp"

namespace isobit {
namespace {

/// Up to this stride, or along a shorter axis, the caches serve a plain map well enough.
constexpr std::int64_t least_turned_side = 16;

/// The axis along which the inputs run, if none of them runs along the last.
std::optional<int> turned_axis(const Layout& layout) {
  const int last = layout.rank - 1;
  std::optional<int> found;
  for (const Stream& stream : layout.streams) {
    if (stream.item_bytes == 0 || stream.strides[last] == 0) continue;
    const auto strides = std::span(stream.strides).first(last);
    const auto axis = static_cast<int>(std::ranges::find(strides, 1) - strides.begin());
    if (std::abs(stream.strides[last]) < least_turned_side || axis == last || found.value_or(axis) != axis) {
      return std::nullopt;
    }
    found = axis;
  }
  return found;
}

}  // namespace

bool add_turned(const MapJob& job, gpu::Pipeline& pipeline) {
  const Layout& layout = job.pass.layout;
  const std::int64_t count = layout.output_count();
  const bool pays = pipeline.tuning().tiling != 0 || (pipeline.traits().info.is_gpu && count >= 1 << 18);
  if (!pays || count >> 31 != 0 || job.outputs.size() > 1 || job.pass.program.cost() > 32) return false;
  const std::optional<int> axis = turned_axis(layout);
  if (!axis) return false;
  gpu::LaunchPlan plan = pipeline.planner().map(job.pass);
  gpu::LaunchArgs& args = plan.args;
  args.steps = layout.extents[*axis];
  args.width = layout.count(*axis + 1, layout.rank);
  if (std::min(args.steps, args.width) < least_turned_side || plan.grid.group != 256) return false;

  const DType dtype = job.pass.program.output_type(0);
  const std::int64_t side = item_size(dtype) <= 4 && std::min(args.steps, args.width) > 32 ? 64 : 32;
  plan.access = gpu::choose_access(layout, layout.rank - 1, 1, 0);
  args.tiles = count / (args.steps * args.width) * ceil_div(args.steps, side) * ceil_div(args.width, side);
  plan.grid.x = pipeline.looping_groups(args.tiles);
  const auto emit = [&](gpu::SourceBuilder& source) {
    source.define("IB_SQUARE", side);
    source.define("IB_RESULT", dialect_name(dtype));
  };
  pipeline.add("runtime/gpu/kernels/map_turned.cl", plan, &job.pass, {std::to_string(side), std::cref(emit)},
               {&job.outputs[0]->handle, 1}, pipeline.main_cost(plan.effort, args.tiles));
  return true;
}

}  // namespace isobit
