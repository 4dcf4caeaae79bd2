#include "ops/reduce/gpu/zeros.hpp"

#include "base/shape.hpp"

namespace isobit::gpu {

void add_clearing(Pipeline& pipeline, MemoryHandle memory, std::int64_t words, MemoryHandle other) {
  LaunchPlan plan;
  plan.args.items = words;
  plan.grid.group = pipeline.group_size(256);
  const std::int64_t tiles = ceil_div(words, plan.grid.group);
  plan.grid.x = std::min(tiles, pipeline.groups_to_fill(32));
  pipeline.add("ops/reduce/kernels/clear.cl", plan, nullptr, {"", [](SourceBuilder& /*source*/) {}},
               {memory, other != nullptr ? other : memory},
               KernelCost{.step = "clear", .bytes = 8 * static_cast<double>(words), .tiles = tiles});
}

MemoryHandle add_zeros(Pipeline& pipeline, std::int64_t words, MemoryHandle other) {
  MemoryHandle memory = pipeline.scratch(8 * words);
  add_clearing(pipeline, memory, words, other);
  return memory;
}

}  // namespace isobit::gpu
