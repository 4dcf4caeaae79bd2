#include "core/map_job.hpp"

#include <algorithm>
#include <array>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "core/tabulated_map.hpp"
#include "runtime/cpu/block_evaluator.hpp"
#include "runtime/gpu/pipeline.hpp"
#include "runtime/gpu/program_source.hpp"

namespace isobit {

Work MapJob::work() const {
  Work work = pass_work("map", pass, pass.program.output_type(0), element_count(pass), 0);
  for (std::size_t k = 1; k < outputs.size(); ++k) {
    work.bytes += element_count(pass) * static_cast<double>(item_size(pass.program.output_type(k)));
  }
  return work;
}

void MapJob::run(const cpu::Context& context) const {
  using namespace cpu;
  if (run_by_table(*this, context)) return;
  const std::int64_t count = pass.layout.output_count();
  const int run = BlockEvaluator::capacity(pass.program);
  const std::int64_t per_task =
      std::max<std::int64_t>(task_elements / block_size / (1 + pass.program.cost() / 8), 1) * run;
  const auto worker = [&](TaskQueue& queue) {
    BlockEvaluator evaluator(pass, pass.layout, context.loops(map_loops), run);
    std::array<void*, max_program_outputs> destinations{};
    for (std::int64_t task = 0; next_task(queue, task);) {
      const std::int64_t end = std::min(count, (task + 1) * per_task);
      for (std::int64_t at = task * per_task; at < end; at += run) {
        for (std::size_t k = 0; k < outputs.size(); ++k) {
          destinations[k] = static_cast<std::byte*>(outputs[k]->handle) + at * item_size(pass.program.output_type(k));
        }
        evaluator.run(at, static_cast<int>(std::min<std::int64_t>(run, end - at)),
                      std::span(destinations).first(outputs.size()));
      }
    }
  };
  run_tasks(ceil_div(count, per_task), context.tuning.threads, std::cref(worker), Dealing::in_shares);
}

void MapJob::add(gpu::Pipeline& pipeline) const {
  using namespace gpu;
  if (add_by_table(*this, pipeline)) return;
  const LaunchPlan plan = pipeline.planner().map(pass);
  std::array<MemoryHandle, max_program_outputs> handles{};
  std::ranges::transform(outputs, handles.begin(), &Buffer::handle);
  const auto emit = [&](SourceBuilder& source) {
    emit_store(source, pass.program, plan.access.vector);
    if (plan.args.count > 0) emit_tail(source, pass, plan.access);
  };
  const Preamble store{plan.args.count > 0 ? "tail" : "", std::cref(emit)};
  pipeline.add("runtime/gpu/kernels/map.cl", plan, &pass, store, std::span(handles).first(outputs.size()),
               pipeline.main_cost(plan.effort, plan.args.tiles));
}

}  // namespace isobit
