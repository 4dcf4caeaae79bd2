#include "core/tabulated_map.hpp"

#include <algorithm>
#include <numeric>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "runtime/cpu/stream_reader.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit {
namespace {

constexpr std::int64_t table_entries = 1 << 16;
constexpr int table_bytes = 2 * table_entries;

bool suits_table(const MapJob& job, int least_cost, std::int64_t least_elements) {
  const Layout& layout = job.pass.layout;
  return layout.streams.size() == 1 && layout.streams[0].item_bytes == 2 && layout.output_count() >= least_elements &&
         job.outputs.size() == 1 && item_size(job.pass.program.output_type(0)) == 2 &&
         job.pass.program.cost() >= least_cost;
}

BufferPtr tabulate(const Pass& pass, const cpu::Context& context) {
  Pass cases = pass;
  cases.layout.rank = cases.layout.kept_rank = 1;
  cases.layout.extents[0] = table_entries;
  cases.layout.streams[0] = {.offset = 0, .item_bytes = 2};
  cases.layout.streams[0].strides[0] = 1;
  cases.buffers[0] = context.pool.allocate(table_bytes);
  auto* const inputs = static_cast<std::uint16_t*>(cases.buffers[0]->handle);
  std::iota(inputs, inputs + table_entries, 0);
  BufferPtr table = context.pool.allocate(table_bytes);
  MapJob{cases, {&table, 1}}.run(context);
  return table;
}

}  // namespace

bool run_by_table(const MapJob& job, const cpu::Context& context) {
  using namespace cpu;
  if (!suits_table(job, 24, 4 * table_entries)) return false;
  const Pass& pass = job.pass;
  const BufferPtr table = tabulate(pass, context);
  const auto look_up = [&](std::int64_t first, std::int64_t end) {
    const auto* __restrict entries = static_cast<const std::uint16_t*>(table->handle);
    StreamReader reader(pass.layout, pass.layout.streams[0], pass.buffers[0].get(), *context.loops(map_loops).gather);
    auto* const out = static_cast<std::uint16_t*>(job.outputs[0]->handle) + first;
    const auto* in = static_cast<const std::uint16_t*>(reader.read(first, static_cast<int>(end - first), out));
#pragma GCC unroll 8
    for (std::int64_t k = 0; k < end - first; ++k) out[k] = entries[in[k]];
  };
  parallel_ranges(pass.layout.output_count(), task_elements, context.tuning.threads, std::cref(look_up));
  return true;
}

bool add_by_table(const MapJob& job, gpu::Pipeline& pipeline) {
  using namespace gpu;
  // A shorter program takes no longer than memory does, and less work does not repay another launch.
  if (!suits_table(job, 40, pipeline.traits().info.compute_units * table_entries)) return false;
  const Pass& pass = job.pass;
  MemoryHandle table = pipeline.scratch(table_bytes);
  const Preamble none{"", [](SourceBuilder& /*source*/) {}};
  LaunchPlan cases;
  cases.access = choose_access(pass.layout, pass.layout.rank - 1, 1, 2);
  cases.args.items = table_entries;
  cases.grid.group = pipeline.group_size(256);
  cases.grid.x = table_entries / cases.grid.group;
  pipeline.add("runtime/gpu/kernels/tabulate.cl", cases, &pass, none, {table},
               KernelCost{"table", table_bytes, static_cast<double>(table_entries * pass.program.cost())});

  LaunchPlan plan;
  plan.access = choose_access(pass.layout, pass.layout.rank - 1, 8, 2);
  plan.args.items = pass.layout.output_count() / plan.access.vector;
  plan.depth = static_cast<int>(chosen_or(pipeline.tuning().unroll, plan.access.vector == 1 ? 8 : 2));
  plan.grid.group = pipeline.group_size(256);
  const std::int64_t tiles = ceil_div(plan.args.items, std::int64_t{plan.grid.group} * plan.depth);
  plan.grid.x = pipeline.looping_groups(tiles);
  pipeline.add("runtime/gpu/kernels/look_up.cl", plan, &pass, none, {table, job.outputs[0]->handle},
               pipeline.main_cost(0, tiles));
  return true;
}

}  // namespace isobit
