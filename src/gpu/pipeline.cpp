#include "gpu/pipeline.hpp"

#include <algorithm>
#include <bit>

#include "gpu/program_source.hpp"

namespace isobit::gpu {
namespace {

int floor_power_of_two(int value) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(value, 1))));
}

}  // namespace

int Pipeline::group_size(int usual) const {
  return floor_power_of_two(std::min(tuning_.group > 0 ? tuning_.group : usual, traits().max_group));
}

std::int64_t Pipeline::groups_to_fill(int usual_per_unit) const {
  return std::int64_t{traits().info.compute_units} *
         (tuning_.groups_per_unit > 0 ? tuning_.groups_per_unit : usual_per_unit);
}

int Pipeline::depth(const Pass& pass, int usual) const {
  if (tuning_.unroll > 0) return floor_power_of_two(tuning_.unroll);
  const int streams = std::max(static_cast<int>(pass.layout.streams.size()), 1);
  return floor_power_of_two(std::min({usual, 32 / streams, 256 / (pass.program.cost() + 4)}));
}

std::int64_t Pipeline::local_bytes() const {
  // Some compilers keep a little for themselves.
  return static_cast<std::int64_t>(std::min<std::size_t>(traits().local_bytes, 48 << 10)) - 1024;
}

MemoryHandle Pipeline::scratch(std::int64_t bytes) { return scratch_.emplace_back(pool_.allocate(bytes))->handle; }

void Pipeline::add(std::string_view file, const LaunchPlan& plan, const Pass* pass, const Preamble& preamble,
                   std::initializer_list<MemoryHandle> buffers) {
  std::string key = fmt::format("{} {} {}", file, preamble.key.size(), preamble.key);
  plan.append_key(key);
  if (pass != nullptr) pass->program.append_key(key);
  KernelHandle kernel = kernels_.get(key, [&] {
    SourceBuilder source(traits(), plan.grid.group);
    plan.emit(source);
    if (pass != nullptr) {
      emit_program(source, *pass, plan.access);
    } else {
      emit_arguments(source, 0);
    }
    preamble.emit(source);
    source.include(file);
    return source.text();
  });
  Stage stage{
      kernel, plan.grid, {}, pass != nullptr ? pack_arguments(plan.args, *pass, plan.access) : plan.args.words()};
  if (pass != nullptr) {
    for (const BufferPtr& input : pass->buffers) {
      if (input) stage.buffers.push_back(input->handle);
    }
  }
  stage.buffers.insert(stage.buffers.end(), buffers);
  stages_.push_back(std::move(stage));
}

void Pipeline::submit(std::mutex& launch_mutex) {
  const std::lock_guard lock(launch_mutex);
  for (const Stage& stage : stages_) driver_.launch(stage.kernel, stage.grid, stage.buffers, stage.words);
}

}  // namespace isobit::gpu
