#include "gpu/passes.hpp"

#include <algorithm>
#include <array>

#include "backend/work.hpp"
#include "gpu/program_source.hpp"

namespace isobit::gpu {

void add_map(Pipeline& pipeline, const Pass& pass, std::span<const BufferPtr> outputs) {
  pipeline.describe([&] { return work_of(pass, outputs); });
  const LaunchPlan plan = pipeline.planner().map(pass);
  std::array<MemoryHandle, max_program_outputs> handles{};
  std::ranges::transform(outputs, handles.begin(), &Buffer::handle);
  const Preamble store{{}, [&](SourceBuilder& source) { emit_store(source, pass.program, plan.access.vector); }};
  pipeline.add("gpu/kernels/map.cl", plan, &pass, store, std::span(handles).first(outputs.size()),
               pipeline.main_cost(plan.effort, plan.args.tiles));
}

void add_reduce(Pipeline& pipeline, const Pass& pass, const Reduction& reduction, const Buffer& flag,
                const Buffer& output) {
  pipeline.describe([&] { return work_of(pass, reduction); });
  const Accumulator accumulator(reduction, pipeline.traits(), pipeline.tuning());
  const Planner planner = pipeline.planner();
  const std::int64_t outputs = pass.layout.output_count();
  std::string key;
  accumulator.append_key(key);
  const auto complete = [&](LaunchPlan plan) {
    plan.args.count = pass.layout.reduced_count();
    plan.args.ddof = reduction.ddof;
    plan.args.serial = pipeline.serial();
    return plan;
  };
  const auto parts_or = [&](const LaunchPlan& plan, std::int64_t part_bytes, MemoryHandle otherwise) {
    return plan.splits() > 1 ? pipeline.scratch(outputs * plan.splits() * part_bytes) : otherwise;
  };
  // Kernels ignore the buffers that their variant has no use for, so any valid one will do.
  MemoryHandle counts = reduction.counts ? reduction.counts->handle : flag.handle;

  const Preamble states{key, [&](SourceBuilder& source) {
                          accumulator.emit(source);
                          source.include("gpu/kernels/teamwork.h");
                        }};
  const LaunchPlan first = complete(planner.reduce(pass, accumulator));
  MemoryHandle parts = parts_or(first, accumulator.state_bytes(), output.handle);
  KernelCost cost = pipeline.main_cost(first.effort, first.args.tiles);
  const auto result_bytes = static_cast<double>(outputs * item_size(reduction.reducer.result_type()));
  const auto merges = static_cast<double>(outputs * first.splits());
  const double state_bytes = merges * static_cast<double>(accumulator.state_bytes());
  if (first.splits() > 1) cost.bytes += state_bytes - result_bytes;
  pipeline.add("gpu/kernels/reduce.cl", first, &pass, states, {parts, flag.handle, counts}, cost);
  if (first.splits() > 1) {
    pipeline.add(
        "gpu/kernels/combine.cl", complete(planner.combine(outputs, first.splits())), nullptr, states,
        {parts, output.handle, flag.handle, counts},
        KernelCost{"combine", state_bytes + result_bytes, merges, 8 * merges * planner.term_effort(accumulator)});
  }
  if (!accumulator.is_exact()) return;

  const Preamble fixed_point{key, [&](SourceBuilder& source) {
                               accumulator.emit(source);
                               accumulator.emit_fixed_point(source);
                             }};
  const LaunchPlan second = complete(planner.redo(pass, accumulator));
  MemoryHandle limbs = parts_or(second, accumulator.limb_bytes(), flag.handle);
  pipeline.add("gpu/kernels/redo.cl", second, &pass, fixed_point, {output.handle, flag.handle, counts, limbs},
               KernelCost{.step = "integer path", .effort = second.effort, .tiles = second.args.tiles});
  if (second.splits() > 1) {
    const auto effort = static_cast<double>(outputs * (second.splits() + 64) * accumulator.limb_bytes() * 8);
    pipeline.add("gpu/kernels/redo_combine.cl", complete(planner.redo_combine(outputs, second.splits())), nullptr,
                 fixed_point, {limbs, output.handle, flag.handle, counts},
                 KernelCost{.step = "integer path", .effort = effort, .tiles = outputs});
  }
}

}  // namespace isobit::gpu
