#include "core/item_kernel.hpp"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit {
namespace {

struct ItemJob {
  const UntypedItemKernel& kernel;
  const Items& items;
  std::span<const std::byte> arguments;

  [[nodiscard]] Work unnamed_work() const { return {{}, items.bytes, as_double(items.count) * as_double(items.cost)}; }
  [[nodiscard]] double effort(bool /*has_fast_f64*/) const { return unnamed_work().effort(); }

  [[nodiscard]] Work work() const {
    Work work = unnamed_work();
    work.name = kernel.name;
    if (items.dtype != DType::u8) work.name += fmt::format(" {}", dtype_name(items.dtype));
    return work;
  }

  [[nodiscard]] std::vector<MemoryHandle> handles() const {
    std::vector<MemoryHandle> handles;
    handles.reserve(items.buffers.size());
    for (const BufferPtr& buffer : items.buffers) handles.push_back(buffer->handle);
    return handles;
  }

  void run(const cpu::Context& context) const {
    const cpu::ItemLoops::Loop loop = context.loops(kernel.loops).of[static_cast<int>(items.dtype)];
    const std::vector<MemoryHandle> buffers = handles();
    const auto run_items = [&](std::int64_t first, std::int64_t end) {
      loop(first, end, buffers.data(), arguments.data());
    };
    const int threads = context.tuning.threads;
    parallel_ranges(items.count, even_task(items.count, ceil_div(cpu::task_elements, items.cost), threads), threads,
                    std::cref(run_items));
  }

  void add(gpu::Pipeline& pipeline) const {
    kernel.add(pipeline, {items.dtype, items.count, items.cost, handles()}, arguments);
  }
};

void emit_items(gpu::SourceBuilder& source, const UntypedItemKernel& kernel, DType dtype, std::size_t buffers) {
  std::string parameters;
  std::string typed;
  for (std::size_t k = 0; k < buffers; ++k) {
    parameters += fmt::format("IB_GLOBAL void* buffer{}, ", k);
    typed += fmt::format("IB_AS_WANTED(buffer{}), ", k);
  }
  source.define("IB_RESIDENT", 0);
  source.define("IB_ARGUMENTS", kernel.arguments_type);
  source.define("IB_BUFFERS", parameters);
  source.define("IB_PASS_BUFFERS", typed);
  source.define("IB_ITEM_FUNCTION", fmt::format("ib_{}_{}", kernel.name, dialect_name(dtype)));
  source.search(*kernel.files);
  source.include_type(dtype);
  source.include(kernel.file);
  source.include_for(kernel.file, dtype);
  source.include("runtime/gpu/kernels/items.cl");
}

}  // namespace

void UntypedItemKernel::add(gpu::Pipeline& pipeline, ItemLaunch launch, std::span<const std::byte> arguments) const {
  const int group = pipeline.group_size(256);
  const std::int64_t tiles = ceil_div(launch.count, group);
  const double operations = as_double(launch.count) * as_double(launch.cost);
  // An item may divide to find its place, and then read anywhere.
  const double effort = (2 * as_double(launch.count) + operations) * gpu::LaunchBudget::stray_access;
  std::vector<std::int64_t> words(arguments.size() / sizeof(std::int64_t) + 1, launch.count);
  std::memcpy(words.data(), arguments.data(), arguments.size());
  const std::size_t buffers = launch.buffers.size();
  pipeline.add_kernel(
      fmt::format("{} {} {}", name, dialect_name(launch.dtype), group),
      [&](gpu::SourceBuilder& source) { emit_items(source, *this, launch.dtype, buffers); },
      {.x = pipeline.looping_groups(tiles), .group = group}, std::move(launch.buffers), std::move(words),
      launch.step.empty() ? pipeline.main_cost(effort, tiles)
                          : gpu::KernelCost{launch.step, launch.bytes, operations, effort, tiles});
}

void UntypedItemKernel::queue(const Device& device, const Items& items, std::span<const std::byte> arguments) const {
  if (items.buffers.size() != loops[0]->buffers || loops[0]->of[static_cast<int>(items.dtype)] == nullptr) {
    throw std::logic_error(fmt::format("the item kernel {} takes other buffers, or another type", name));
  }
  if (items.count > 0) device.backend().submit(JobOf(ItemJob{*this, items, arguments}));
}

}  // namespace isobit
