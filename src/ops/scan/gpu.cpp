// Sums each segment of a line, turns the sums into offsets, and scans each segment from its offset. Where groups can
// read each other's words, one launch does all three.

#include <algorithm>

#include "base/dtype_traits.hpp"
#include "ops/reduce/gpu/accumulator.hpp"
#include "ops/reduce/gpu/planner.hpp"
#include "ops/reduce/gpu/zeros.hpp"
#include "ops/scan/job.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit::gpu {
namespace {

using std::int64_t;

/// Shorter lines would leave most of a group idle.
constexpr int64_t shortest_shared_line = 256;
/// Keeps the scratch memory of one-thread segments a small share of their elements'.
constexpr int64_t shortest_segment = 128;
/// An f32 bound that takes many more terms than this falls short by more than the margin allows for.
constexpr int64_t longest_segment = 1 << 20;

class ScanBuilder {
 public:
  ScanBuilder(Pipeline& pipeline, const ScanJob& scan)
      : pipeline_(pipeline),
        pass_(scan.pass),
        scan_(scan),
        dtype_(pass_.program.output_type(0)),
        accumulator_(accumulator_for(dtype_, scan.to_odd)),
        flag_(pipeline.flag()),
        output_(scan.output.handle) {}

  void add() {
    const Tuning& tuning = pipeline_.tuning();
    const bool alone =
        scan_.across || (tuning.lanes > 0 ? tuning.lanes == 1 : pass_.layout.reduced_count() < shortest_shared_line);
    if (alone) {
      add_alone();
    } else {
      add_together();
    }
    if (accumulator_.is_exact()) add_integer_path();
  }

 private:
  /// One f64 level would leave some of the many prefixes of ordinary f32 data unsure.
  [[nodiscard]] Accumulator accumulator_for(DType dtype, bool to_odd) const {
    const ReducerKind kind = is_float(dtype) ? ReducerKind::exact : ReducerKind::wrapping_sum;
    return {{.reducer = {.kind = kind, .dtype = dtype, .to_odd = to_odd}, .counts = nullptr},
            pipeline_.traits(),
            pipeline_.tuning(),
            2};
  }

  static Preamble preamble(const Accumulator& accumulator, std::string variant,
                           std::function<void(SourceBuilder&)> more) {
    accumulator.append_key(variant);
    return {std::move(variant), [&accumulator, more = std::move(more)](SourceBuilder& source) {
              accumulator.emit(source);
              more(source);
            }};
  }

  /// Enough segments to fill `groups` groups, each a multiple of `granule` steps long unless the tuning cuts them.
  /// `prefix_effort` is that of a step, beside its element's.
  [[nodiscard]] LaunchPlan plan_segments(bool alone, int group, int64_t groups, int64_t granule,
                                         double prefix_effort) const {
    const Layout& layout = pass_.layout;
    LaunchPlan plan;
    plan.across = scan_.across;
    plan.alone = alone;
    plan.access = choose_access(layout, (scan_.across ? layout.kept_rank : layout.rank) - 1, 1, 0);
    LaunchArgs& args = plan.args;
    args.items = layout.output_count();
    args.steps = layout.reduced_count();
    args.serial = pipeline_.serial();
    const int per_group = alone ? group : 1;
    const int64_t filling = std::max<int64_t>(groups * per_group / args.items, 1);
    const int tuned = pipeline_.tuning().splits;
    args.width = tuned > 0 ? ceil_div(args.steps, tuned) : ceil_div(ceil_div(args.steps, filling), granule) * granule;
    if (accumulator_.works_in_f32()) args.width = std::min(args.width, longest_segment);
    if (const LaunchBudget& budget = pipeline_.budget(); budget.is_set()) {
      const double step_effort = budget.per_element(pass_, plan.access) + prefix_effort;
      const int64_t longest = budget.longest_run(step_effort, groups * group, 1) * (alone ? 1 : group);
      args.width = std::min(args.width, std::max<int64_t>(longest / granule, 1) * granule);
      plan.effort = element_count(pass_) * step_effort;
    }
    args.lanes = ceil_div(args.steps, args.width);
    args.tiles = args.items * args.lanes;
    plan.grid = {.x = std::min(ceil_div(args.tiles, per_group), groups), .group = group};
    return plan;
  }

  [[nodiscard]] double certified_effort() const {
    return 4 * accumulator_.term_effort(pipeline_.budget()) + LaunchBudget::stray_access;
  }

  static int64_t tiles_of(const LaunchPlan& plan) {
    return ceil_div(plan.args.tiles, plan.alone ? plan.grid.group : 1);
  }

  void add_offsets(const Accumulator& accumulator, MemoryHandle totals, int64_t lines, int64_t splits, int64_t serial) {
    LaunchPlan plan;
    plan.args = {.items = lines, .steps = splits, .serial = serial};
    plan.grid = {.x = std::min(lines, pipeline_.groups_to_fill(16)),
                 .group = pipeline_.planner().fitting_group(splits > 256 ? 256 : 32, accumulator.state_bytes())};
    const auto emit = [](SourceBuilder& source) { source.include("ops/scan/kernels/group_scan.h"); };
    const auto merges = static_cast<double>(lines * splits);
    KernelCost cost{"offsets", 2 * merges * static_cast<double>(accumulator.state_bytes()), merges};
    if (serial != 0) cost = {"integer path"};
    cost.effort = static_cast<double>(lines * (splits + 8 * plan.grid.group)) * certified_effort();
    cost.tiles = lines;
    pipeline_.add("ops/scan/kernels/scan_offsets.cl", plan, nullptr, preamble(accumulator, "", emit), {totals, flag_},
                  cost);
  }

  static void emit_segments(SourceBuilder& source) {
    source.include("dialect/elements.h");
    source.include("ops/scan/kernels/scan_segments.h");
  }

  static void emit_helpers(SourceBuilder& source) {
    emit_segments(source);
    source.include("ops/scan/kernels/group_scan.h");
    source.include("ops/scan/kernels/scan_result.h");
  }

  /// Where each segment finds the sum of those before it. Lines of one segment never look, so any buffer will do.
  MemoryHandle add_segment_sums(const LaunchPlan& plan) {
    if (plan.args.lanes == 1) return flag_;
    MemoryHandle totals = pipeline_.scratch(plan.args.tiles * accumulator_.state_bytes());
    KernelCost cost = pipeline_.main_cost(plan.effort, tiles_of(plan));
    cost.step = "totals";
    cost.bytes += static_cast<double>(plan.args.tiles * accumulator_.state_bytes()) -
                  element_count(pass_) * static_cast<double>(item_size(dtype_));
    pipeline_.add("ops/scan/kernels/scan_totals.cl", plan, &pass_, preamble(accumulator_, "", emit_helpers), {totals},
                  cost);
    add_offsets(accumulator_, totals, plan.args.items, plan.args.lanes, 0);
    return totals;
  }

  void add_alone() {
    LaunchPlan plan = plan_segments(true, pipeline_.group_size(128), pipeline_.groups_to_fill(8), shortest_segment,
                                    certified_effort());
    plan.depth = pipeline_.depth(pass_, 4);
    plan.grid.x = pipeline_.looping_groups(tiles_of(plan));
    MemoryHandle offsets = add_segment_sums(plan);
    pipeline_.add("ops/scan/kernels/scan_alone.cl", plan, &pass_, preamble(accumulator_, "", emit_helpers),
                  {offsets, output_, flag_}, pipeline_.main_cost(plan.effort, tiles_of(plan)));
  }

  void add_together() {
    const Tuning& tuning = pipeline_.tuning();
    const auto item_bytes = static_cast<int>(item_size(dtype_));
    const int longest_run = tuning.vector > 0 ? tuning.vector : 128 / item_bytes;
    const int64_t steps = pass_.layout.reduced_count();
    const int64_t groups = pipeline_.groups_to_fill(32);
    const bool chained = ReducePlanner(pipeline_.planner()).joins_stages() && pipeline_.traits().has_device_fence &&
                         tuning.splits == 0 && 2 * pass_.layout.output_count() <= groups &&
                         steps > int64_t{512} * longest_run;
    const int usual_group = chained ? 256 : steps < int64_t{128} * longest_run ? 32 : 128;
    const int group = pipeline_.planner().fitting_group(
        usual_group, int64_t{longest_run + 1} * item_bytes + accumulator_.state_bytes());
    const int run = std::min(longest_run, group);
    // With a group for each element, segments are as short as they may be.
    LaunchPlan plan = plan_segments(false, group, chained ? pass_.layout.count(0, pass_.layout.rank) : groups,
                                    int64_t{group} * run, certified_effort());
    // A group waits for memory once for each tile, if its program is a plain load.
    const bool is_load = pass_.program.instructions.size() == 1 && tuning.unroll == 0;
    plan.depth = is_load ? run : std::min(pipeline_.depth(pass_, 64 / item_bytes), run);
    plan.resident = std::clamp(1280 / group, 1, 16);
    MemoryHandle offsets =
        chained ? add_zeros(pipeline_, 1 + plan.args.tiles * accumulator_.state_bytes() / 2) : add_segment_sums(plan);

    const bool estimate = is_float(dtype_) && !accumulator_.works_in_f32() && !scan_.to_odd && tuning.integer_path == 0;
    const auto emit = [&](SourceBuilder& source) {
      emit_helpers(source);
      source.define("IB_RUN", run);
      source.define("IB_ESTIMATE", estimate);
      if (estimate) source.include("ops/scan/kernels/prefix_estimate.h");
      source.define("IB_CHAINED", chained);
      if (chained) source.include("ops/scan/kernels/chain.h");
    };
    pipeline_.add("ops/scan/kernels/scan_together.cl", plan, &pass_,
                  preamble(accumulator_, fmt::format("{} {}", run, chained), emit), {offsets, output_, flag_},
                  pipeline_.main_cost(plan.effort, tiles_of(plan)));
  }

  void add_integer_path() {
    const int64_t limb_bytes = accumulator_.limb_bytes();
    const int group = pipeline_.planner().fitting_group(limb_bytes < 256 ? 64 : 32, limb_bytes);
    const LaunchPlan plan = plan_segments(true, group, pipeline_.groups_to_fill(8), 4 * shortest_segment,
                                          4 * static_cast<double>(limb_bytes));
    const bool is_split = plan.args.lanes > 1;
    MemoryHandle offsets = is_split ? pipeline_.scratch(plan.args.tiles * limb_bytes) : flag_;
    const auto add_redo = [&](bool totals) {
      const auto emit = [&](SourceBuilder& source) {
        accumulator_.emit_fixed_point(source);
        source.define("IB_TOTALS", totals);
        source.include("ops/scan/kernels/fixed_prefix.h");
        emit_segments(source);
      };
      pipeline_.add("ops/scan/kernels/scan_redo.cl", plan, &pass_, preamble(accumulator_, totals ? "totals" : "", emit),
                    {offsets, output_, flag_},
                    KernelCost{.step = "integer path", .effort = plan.effort, .tiles = tiles_of(plan)});
    };
    if (is_split) {
      add_redo(true);
      add_offsets(accumulator_for(DType::i64, false), offsets, plan.args.items * limb_bytes / 8, plan.args.lanes,
                  pipeline_.serial());
    }
    add_redo(false);
  }

  Pipeline& pipeline_;
  const Pass& pass_;
  const ScanJob& scan_;
  DType dtype_;
  Accumulator accumulator_;
  MemoryHandle flag_;
  MemoryHandle output_;
};

}  // namespace
}  // namespace isobit::gpu

void isobit::ScanJob::add(gpu::Pipeline& pipeline) const { gpu::ScanBuilder(pipeline, *this).add(); }
