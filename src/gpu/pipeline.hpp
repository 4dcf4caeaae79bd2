#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "gpu/kernel_cache.hpp"
#include "gpu/launch_plan.hpp"

namespace isobit::gpu {

/// What stands between a program and a kernel's own file.
struct Preamble {
  /// Equal for equal text alone.
  std::string key;
  std::function<void(SourceBuilder&)> emit;
};

/// The kernels and scratch memory of one operation. Nothing is queued until all of them have been built.
class Pipeline {
 public:
  Pipeline(Driver& driver, KernelCache& kernels, MemoryPool& pool, const Tuning& tuning, std::int64_t serial)
      : driver_(driver), kernels_(kernels), pool_(pool), tuning_(tuning), serial_(serial) {}

  [[nodiscard]] const Traits& traits() const { return driver_.traits(); }
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] Planner planner() const { return {traits(), tuning_}; }
  /// Positive, and different for each operation on the device.
  [[nodiscard]] std::int64_t serial() const { return serial_; }

  /// The usual choices, unless the tuning or the device's limits say otherwise.
  [[nodiscard]] int group_size(int usual) const { return planner().group_size(usual); }
  [[nodiscard]] std::int64_t groups_to_fill(int usual_per_unit) const {
    return planner().resident_groups(usual_per_unit);
  }
  /// For a kernel that loops over any work beyond its grid: the groups to launch, of `wanted`.
  [[nodiscard]] std::int64_t looping_groups(std::int64_t wanted) const { return planner().looping_groups(wanted); }
  /// Loads in flight per thread: a power of two, lower for a long program.
  [[nodiscard]] int depth(const Pass& pass, int usual) const;
  /// The local memory that a group may declare.
  [[nodiscard]] std::int64_t local_bytes() const;

  MemoryHandle scratch(std::int64_t bytes);

  /// The kernel's buffers are those of the pass, if it reads one, and then `buffers`.
  void add(std::string_view file, const LaunchPlan& plan, const Pass* pass, const Preamble& preamble,
           std::span<const MemoryHandle> buffers);
  void add(std::string_view file, const LaunchPlan& plan, const Pass* pass, const Preamble& preamble,
           std::initializer_list<MemoryHandle> buffers) {
    add(file, plan, pass, preamble, std::span(buffers.begin(), buffers.size()));
  }

  /// A kernel with arguments of its own. `emit` adds all but the prelude, and `key` is equal for equal source alone.
  void add_kernel(const std::string& key, const std::function<void(SourceBuilder&)>& emit, Grid grid,
                  std::vector<MemoryHandle> buffers, std::vector<std::int64_t> words);

  /// Operations share the device's flag, so the launches of one must not mix with another's.
  void submit(std::mutex& launch_mutex);

 private:
  struct Stage {
    KernelHandle kernel;
    Grid grid;
    std::vector<MemoryHandle> buffers;
    std::vector<std::int64_t> words;
  };

  Driver& driver_;
  KernelCache& kernels_;
  MemoryPool& pool_;
  const Tuning& tuning_;
  std::int64_t serial_;
  std::vector<Stage> stages_;
  std::vector<BufferPtr> scratch_;
};

}  // namespace isobit::gpu
