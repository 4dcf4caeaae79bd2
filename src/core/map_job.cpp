#include "core/map_job.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/float_mode.hpp"
#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "core/tabulated_map.hpp"
#include "core/turned_map.hpp"
#include "runtime/cpu/block_evaluator.hpp"
#include "runtime/cpu/steps.hpp"
#include "runtime/gpu/pipeline.hpp"
#include "runtime/gpu/program_source.hpp"

namespace isobit {
namespace {

constexpr std::size_t small_room = 16 << 10;
constexpr std::size_t most_small_steps = 16;

/// Runs a pass of one block and few steps on the stack, since setting up an evaluator would take longer than its work.
bool runs_small(const Pass& pass, const cpu::MapLoops& loops, int count, void* destination) {
  const Program& program = pass.program;
  const std::size_t steps = program.instructions.size();
  std::size_t needed = 0;
  const auto bytes_of = [&](const Instruction& step) { return (count * item_size(step.dtype) + 63) / 64 * 64; };
  for (const Instruction& step : program.instructions) needed += bytes_of(step);
  if (steps > most_small_steps || needed > small_room || program.outputs[0] + 1U != steps) return false;

  const StandardFloatMode mode;
  alignas(64) std::array<std::byte, small_room> room;
  std::array<const void*, most_small_steps> values{};
  std::byte* block = room.data();
  for (std::size_t i = 0; i < steps; block += bytes_of(program.instructions[i++])) {
    const Instruction& step = program.instructions[i];
    const auto [a, b, c] = step.operands;
    void* out = i + 1 == steps ? destination : block;
    values[i] = out;
    if (is_stream(step.op)) {
      values[i] = cpu::StreamReader(pass.layout, pass.layout.streams[a], pass.buffers[a].get(), *loops.gather)
                      .read(0, count, out);
    } else if (step.op == Op::scalar) {
      cpu::fill_block(out, step.dtype, pass.scalars[a], count);
    } else if (step.op == Op::progression) {
      values[i] = &pass.scalars[a];
    } else {
      cpu::loop_of(loops, program, step)(out, values[a], values[b], values[c], count);
    }
  }
  if (values[steps - 1] != destination) {
    std::memcpy(destination, values[steps - 1], count * item_size(program.output_type(0)));
  }
  return true;
}

}  // namespace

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
  if (count > 0 && count <= run && outputs.size() == 1 &&
      runs_small(pass, context.loops(map_loops), static_cast<int>(count), outputs[0]->handle)) {
    return;
  }
  const std::int64_t most_runs = std::max<std::int64_t>(task_elements / block_size / (1 + pass.program.cost() / 8), 1);
  const std::int64_t per_task = even_task(ceil_div(count, run), most_runs, context.tuning.threads) * run;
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
  if (add_turned(*this, pipeline) || add_by_table(*this, pipeline)) return;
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
