#include "runtime/gpu/pipeline.hpp"

#include <algorithm>
#include <bit>

#include "base/thread_pool.hpp"
#include "runtime/gpu/program_source.hpp"
#include "runtime/guest.hpp"
#include "runtime/pass.hpp"

namespace isobit::gpu {
namespace {

constexpr std::int64_t flag_bytes = 8 + 4 * max_joined_tiles;
constexpr std::string_view entry = "ib_main(";
constexpr std::string_view parameters_of_a_part =
    "const i64 ib_first_group, const i64 ib_groups_x, const i64 ib_groups_y, const i64 ib_round, const i64 ib_rounds, ";
constexpr std::string_view macros_of_a_part = R"(
IB_FN i64 ib_launched_group(void) { return IB_GROUP_X; }
#undef IB_GROUP_X
#undef IB_GROUP_Y
#undef IB_GROUPS_X
#undef IB_GROUPS_Y
#define IB_GROUP_X ((ib_first_group + ib_launched_group()) % ib_groups_x)
#define IB_GROUP_Y ((ib_first_group + ib_launched_group()) / ib_groups_x)
#define IB_GROUPS_X ib_groups_x
#define IB_GROUPS_Y ib_groups_y
#define IB_ROUND ib_round
#define IB_ROUNDS ib_rounds
)";

/// "map" for "runtime/gpu/kernels/map.cl", or for a key that starts so.
std::string_view first_word(std::string_view key) {
  key = key.substr(0, key.find_first_of(". "));
  return key.substr(key.rfind('/') + 1);
}

std::string stage_name(const std::string& operation, std::string_view step, std::string_view key) {
  if (operation.empty()) return std::string(step.empty() ? first_word(key) : step);
  return step.empty() ? operation : fmt::format("{}: {}", operation, step);
}

KernelCost usual_cost(std::string_view file, const LaunchPlan& plan, const Pass* pass, const LaunchBudget& budget) {
  if (pass == nullptr) return {first_word(file)};
  const double elements = element_count(*pass);
  return {first_word(file), input_bytes(*pass), elements * pass->program.cost(),
          elements * budget.per_element(*pass, plan.access)};
}

}  // namespace

BufferPtr new_flag(Backend& backend) {
  BufferPtr flag = backend.pool().allocate(flag_bytes);
  backend.upload(*flag, flag_bytes, [](std::span<std::byte> chunk) { std::ranges::fill(chunk, std::byte{0}); });
  return flag;
}

Pipeline::Pipeline(Queue& queue, const Job& job, Pacer* pacer)
    : queue_(queue), budget_(traits(), tuning(), pacer != nullptr), pacer_(pacer), serial_(++queue.serial) {
  if (is_profiled_ || budget_.is_set()) work_ = job.work();
}

MemoryHandle Pipeline::flag() {
  // A graph may run beside other jobs, and repeats its serial numbers.
  if (Guest::is_captured() && !own_flag_) {
    constexpr const char* file = "runtime/gpu/kernels/clear.cl";
    const MemoryHandle memory = scratch(flag_bytes);
    own_flag_ = scratch_.back();
    add_kernel(file, [](SourceBuilder& source) { source.include(file); }, {.x = 1, .group = 256}, {memory},
               {flag_bytes / 8}, {"clear"});
  }
  if (own_flag_) return own_flag_->handle;
  if (pacer_ == nullptr) return queue_.flag->handle;
  // Other jobs come between the launches of a long one.
  own_flag_ = new_flag(queue_.backend);
  return own_flag_->handle;
}

bool Pipeline::passes_trial(std::string_view name, const std::function<bool(Backend&)>& trial) const {
  const std::lock_guard lock(queue_.verdict_mutex);
  if (const auto found = queue_.verdicts.find(name); found != queue_.verdicts.end()) return found->second;
  const ProfilingPause pause;
  return queue_.verdicts.emplace(name, trial(queue_.backend)).first->second;
}

int Pipeline::depth(const Pass& pass, int usual) const {
  const int streams = std::max(static_cast<int>(pass.layout.streams.size()), 1);
  const int affordable = std::min({usual, 32 / streams, 256 / (pass.program.cost() + 4)});
  return static_cast<int>(floor_power_of_two(chosen_or(tuning().unroll, affordable)));
}

std::int64_t Pipeline::local_bytes() const { return planner().local_bytes(); }

MemoryHandle Pipeline::scratch(std::int64_t bytes) {
  BufferPtr buffer = Guest::scope == nullptr ? nullptr : Guest::allocate(queue_.backend, {bytes}, DType::u8);
  return scratch_.emplace_back(buffer ? std::move(buffer) : queue_.backend.pool().allocate(bytes))->handle;
}

void Pipeline::add(std::string_view file, const LaunchPlan& plan, const Pass* pass, const Preamble& preamble,
                   std::span<const MemoryHandle> buffers, const std::optional<KernelCost>& cost) {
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
  Stage stage{.cut = {plan.grid},
              .rounds = plan.rounds,
              .buffers = std::move(handles),
              .words = pass != nullptr ? pack_arguments(plan.args, *pass, plan.access) : plan.args.words()};
  add_stage(std::move(stage), key, std::cref(emit), cost ? *cost : usual_cost(file, plan, pass, budget_));
}

void Pipeline::add_kernel(const std::string& key, const std::function<void(SourceBuilder&)>& emit, Grid grid,
                          std::vector<MemoryHandle> buffers, std::vector<std::int64_t> words, const KernelCost& cost) {
  add_stage({.cut = {grid}, .buffers = std::move(buffers), .words = std::move(words)}, key, emit, cost);
}

std::string Pipeline::source_of(const Stage& stage, const std::function<void(SourceBuilder&)>& emit) const {
  SourceBuilder source(traits(), stage.cut.grid.group);
  source.append(stage.is_cut() ? macros_of_a_part : "#define IB_ROUND 0\n#define IB_ROUNDS 1\n");
  emit(source);
  std::string text = source.text();
  if (stage.is_cut()) text.insert(text.rfind(entry) + entry.size(), parameters_of_a_part);
  return text;
}

void Pipeline::build_kernels() {
  // PoCL and Oclgrind compile under one lock.
  const int threads = traits().info.is_gpu ? available_cpus() : 1;
  parallel_for(std::ssize(unbuilt_), threads, [&](std::int64_t number) {
    const auto& [key, unbuilt] = *std::next(unbuilt_.begin(), number);
    KernelHandle kernel = queue_.kernels.get(key, unbuilt.source, stages_[unbuilt.stages[0]].work.name);
    for (const std::size_t stage : unbuilt.stages) stages_[stage].kernel = kernel;
  });
}

void Pipeline::add_stage(Stage stage, const std::string& key, const std::function<void(SourceBuilder&)>& emit,
                         const KernelCost& cost) {
  stage.effort = cost.effort > 0 ? cost.effort : cost.operations + cost.bytes * LaunchBudget::effort_per_byte;
  stage.cut = budget_.cut(stage.cut.grid, stage.effort / static_cast<double>(stage.rounds), cost.tiles);
  if (is_profiled_) stage.work = {stage_name(work_.name, cost.step, key), cost.bytes, cost.operations};
  const std::string cut_key = stage.is_cut() ? "cut " + key : "";
  const std::string& whole_key = stage.is_cut() ? cut_key : key;
  stage.kernel = queue_.kernels.find(whole_key);
  if (stage.kernel == nullptr) {
    const auto [place, is_new] = unbuilt_.try_emplace(whole_key);
    if (is_new) place->second.source = source_of(stage, emit);
    place->second.stages.push_back(stages_.size());
  }
  stages_.push_back(std::move(stage));
}

void Pipeline::launch(const Stage& stage, Grid grid, std::span<const MemoryHandle> parameters, double share) {
  std::optional<ProfiledSpan> span;
  if (is_profiled_) {
    span.emplace(queue_.backend, ProfileKind::kernel,
                 [&] { return Work{stage.work.name, stage.work.bytes * share, stage.work.operations * share}; });
  }
  queue_.driver.launch(stage.kernel, grid, parameters, stage.words);
  if (pacer_ == nullptr) return;
  span.reset();
  launch_lock_.unlock();
  pacer_->queued(stage.effort * share);
  launch_lock_.lock();
}

void Pipeline::launch_in_parts(const Stage& stage) {
  const Cut& cut = stage.cut;
  std::vector<MemoryHandle> parameters;
  for (std::int64_t round = 0; round < stage.rounds; ++round) {
    for (std::int64_t first = 0; first < cut.groups(); first += cut.groups_per_launch) {
      // Both APIs pass a handle as its 8 bytes, so an integer can take the place of one.
      parameters.clear();
      for (const std::int64_t word : {first, cut.grid.x, cut.grid.y, round, stage.rounds}) {
        parameters.push_back(std::bit_cast<MemoryHandle>(word));
      }
      parameters.insert(parameters.end(), stage.buffers.begin(), stage.buffers.end());
      const std::int64_t groups = std::min(cut.groups_per_launch, cut.groups() - first);
      launch(stage, {.x = groups, .group = cut.grid.group, .local_bytes = cut.grid.local_bytes}, parameters,
             static_cast<double>(groups) / static_cast<double>(cut.groups() * stage.rounds));
    }
  }
}

void Pipeline::submit() {
  if (!unbuilt_.empty()) build_kernels();
  launch_lock_ = std::unique_lock(queue_.launch_mutex);
  for (const Stage& stage : stages_) {
    if (stage.is_cut()) {
      launch_in_parts(stage);
    } else {
      launch(stage, stage.cut.grid, stage.buffers, 1);
    }
  }
  launch_lock_.unlock();
}

}  // namespace isobit::gpu
