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
                   std::span<const MemoryHandle> buffers) {
  std::string key;
  key.reserve(160);
  key.append(file).append(std::to_string(preamble.key.size())).append(1, ' ').append(preamble.key);
  plan.append_key(key);
  std::vector<MemoryHandle> handles;
  handles.reserve(24);
  if (pass != nullptr) {
    pass->program.append_key(key);
    for (const BufferPtr& input : pass->buffers) {
      if (input) handles.push_back(input->handle);
    }
  }
  handles.insert(handles.end(), buffers.begin(), buffers.end());
  const auto emit = [&](SourceBuilder& source) {
    plan.emit(source);
    if (pass != nullptr) {
      emit_program(source, *pass, plan.access);
    } else {
      emit_arguments(source, 0);
    }
    preamble.emit(source);
    source.include(file);
  };
  add_kernel(key, std::cref(emit), plan.grid, std::move(handles),
             pass != nullptr ? pack_arguments(plan.args, *pass, plan.access) : plan.args.words());
}

void Pipeline::add_kernel(const std::string& key, const std::function<void(SourceBuilder&)>& emit, Grid grid,
                          std::vector<MemoryHandle> buffers, std::vector<std::int64_t> words) {
  KernelHandle kernel = kernels_.get(key, [&] {
    SourceBuilder source(traits(), grid.group);
    emit(source);
    return source.text();
  });
  stages_.push_back({kernel, grid, std::move(buffers), std::move(words)});
}

void Pipeline::submit(std::mutex& launch_mutex) {
  const std::lock_guard lock(launch_mutex);
  for (const Stage& stage : stages_) driver_.launch(stage.kernel, stage.grid, stage.buffers, stage.words);
}

}  // namespace isobit::gpu
