#pragma once

#include <bit>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/gpu/kernel_cache.hpp"
#include "runtime/gpu/launch_plan.hpp"
#include "runtime/gpu/pacer.hpp"
#include "runtime/profiler.hpp"

namespace isobit::gpu {

/// What the jobs of one back end share.
struct Queue {
  Backend& backend;
  Driver& driver;
  Tuning tuning;
  KernelCache kernels;
  /// See `Pipeline::flag`. Jobs share it, so the launches of one must not mix with another's.
  BufferPtr flag{};
  std::mutex launch_mutex{};
  std::atomic<std::int64_t> serial = 0;
  /// See `Pipeline::passes_trial`.
  std::map<std::string_view, bool> verdicts{};
  std::mutex verdict_mutex{};
};

BufferPtr new_flag(Backend& backend);

/// What stands between a program and a kernel's own file.
struct Preamble {
  /// Equal for equal text alone.
  std::string key;
  std::function<void(SourceBuilder&)> emit;
};

/// What a kernel does, for profiles and for the launch budget.
struct KernelCost {
  /// Follows the operation's name in a profile. Empty for the kernel that does its main work.
  std::string_view step = {};
  double bytes = 0;
  double operations = 0;
  /// See launch_budget.hpp. If 0, it follows from the two above.
  double effort = 0;
  /// For a kernel that strides by IB_GROUPS_X: how many groups along x would each have something to do. Under a budget
  /// the grid grows up to that, so that each group ends soon. 0 keeps the grid as it is.
  std::int64_t tiles = 0;
};

/// A kernel's struct of arguments, as the words that a launch takes.
template <class Arguments>
std::vector<std::int64_t> words_of(const Arguments& arguments) {
  const auto words = std::bit_cast<std::array<std::int64_t, sizeof arguments / sizeof(std::int64_t)>>(arguments);
  return {words.begin(), words.end()};
}

/// The kernels and scratch memory of one operation. Nothing is queued until all of them have been built, which
/// is done side by side.
///
/// A kernel that would outlast the launch budget is launched a part of its grid at a time. IB_GROUP_X and the like then
/// still refer to the whole grid, so use them in `ib_main` alone. Keeping one group short is up to the operation.
class Pipeline {
 public:
  /// With a `pacer`, the operation is long: other threads' launches may come between its own, and it may be abandoned.
  Pipeline(Queue& queue, const Job& job, Pacer* pacer);

  [[nodiscard]] const Traits& traits() const { return queue_.driver.traits(); }
  [[nodiscard]] const Tuning& tuning() const { return queue_.tuning; }
  [[nodiscard]] Planner planner() const { return {traits(), tuning(), budget_}; }
  [[nodiscard]] const LaunchBudget& budget() const { return budget_; }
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
  [[nodiscard]] TensorMap tensor_map(const BoxedTensor& tensor) const { return queue_.driver.tensor_map(tensor); }

  /// An i64 for the serial number of the last job that left work for its integer path. Then come `max_joined_tiles` i32
  /// counters for `ib_arrives_last`, which are 0 between launches.
  MemoryHandle flag();

  /// For hardware that must first give a known answer. Each queue calls `trial` once for each `name`, a literal.
  [[nodiscard]] bool passes_trial(std::string_view name, const std::function<bool(Backend&)>& trial) const;

  /// For a kernel that does all of the job's work.
  [[nodiscard]] KernelCost main_cost(double effort, std::int64_t tiles) const {
    return {{}, work_.bytes, work_.operations, effort, tiles};
  }

  /// The kernel's buffers are those of the pass, if it reads one, and then `buffers`. Without a cost, it is taken to
  /// go once through the pass.
  void add(std::string_view file, const LaunchPlan& plan, const Pass* pass, const Preamble& preamble,
           std::span<const MemoryHandle> buffers, const std::optional<KernelCost>& cost = {});
  void add(std::string_view file, const LaunchPlan& plan, const Pass* pass, const Preamble& preamble,
           std::initializer_list<MemoryHandle> buffers, const std::optional<KernelCost>& cost = {}) {
    add(file, plan, pass, preamble, std::span(buffers.begin(), buffers.size()), cost);
  }

  /// A kernel with arguments of its own. `emit` adds all but the prelude, and `key` is equal for equal source alone.
  void add_kernel(const std::string& key, const std::function<void(SourceBuilder&)>& emit, Grid grid,
                  std::vector<MemoryHandle> buffers, std::vector<std::int64_t> words, const KernelCost& cost = {});

  void submit();

 private:
  struct Stage {
    Cut cut;
    std::int64_t rounds = 1;
    std::vector<MemoryHandle> buffers;
    std::vector<std::int64_t> words;
    KernelHandle kernel = nullptr;
    Work work = {};
    double effort = 0;

    [[nodiscard]] bool is_cut() const { return rounds > 1 || cut.groups_per_launch < cut.groups(); }
  };

  struct Unbuilt {
    std::string source;
    std::vector<std::size_t> stages;
  };

  [[nodiscard]] std::string source_of(const Stage& stage, const std::function<void(SourceBuilder&)>& emit) const;
  void build_kernels();
  void add_stage(Stage stage, const std::string& key, const std::function<void(SourceBuilder&)>& emit,
                 const KernelCost& cost);
  void launch(const Stage& stage, Grid grid, std::span<const MemoryHandle> parameters, double share);
  void launch_in_parts(const Stage& stage);

  Queue& queue_;
  LaunchBudget budget_;
  Pacer* pacer_;
  bool is_profiled_ = is_profiling();
  Work work_;
  std::int64_t serial_;
  std::vector<Stage> stages_;
  std::map<std::string, Unbuilt> unbuilt_;
  std::vector<BufferPtr> scratch_;
  BufferPtr own_flag_;
  std::unique_lock<std::mutex> launch_lock_;
};

}  // namespace isobit::gpu
