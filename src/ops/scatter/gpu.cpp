// For each window of bins that the budget has room for: clears its limbs, adds the values, and rounds.

#include <algorithm>
#include <cmath>

#include "base/dtype_traits.hpp"
#include "isobit/error.hpp"
#include "ops/reduce/gpu/accumulator.hpp"
#include "ops/reduce/gpu/planner.hpp"
#include "ops/reduce/gpu/zeros.hpp"
#include "ops/scatter/rows.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit::gpu {
namespace {

using std::int64_t;

/// With this many bins, copies included, atomic additions seldom queue for one cache line.
constexpr int64_t uncontended_bins = 1 << 17;
constexpr int64_t max_copies = 16;
/// A copy of the bins, in either kind of memory, must take this many values a bin to be worth its clearing and adding.
constexpr int64_t values_per_copied_bin = 4;

class ScatterBuilder {
 public:
  ScatterBuilder(Pipeline& pipeline, const Pass& pass, const ScatterJob& scatter)
      : pipeline_(pipeline),
        pass_(pass),
        scatter_(scatter),
        dtype_(pass.program.output_type(0)),
        accumulator_({.reducer = {.kind = is_float(dtype_) ? ReducerKind::exact : ReducerKind::wrapping_sum,
                                  .dtype = dtype_,
                                  .to_odd = scatter.to_odd},
                      .counts = nullptr},
                     pipeline.traits(), pipeline.tuning(), 2),
        has_float_bins_(suits_float_bins()),
        bin_bytes_(has_float_bins_           ? 16
                   : accumulator_.is_exact() ? accumulator_.limb_bytes() + (dtype_ == DType::f32 ? 8 : 0)
                                             : 8),
        quick_scale_(pipeline.scratch(sizeof(std::int32_t))) {}

  void add(MemoryHandle fault, MemoryHandle output) {
    const int64_t affordable = pipeline_.tuning().scatter_bytes() / bin_bytes_;
    const int64_t window = std::min(scatter_.bins, affordable);
    const int64_t values = pass_.layout.output_count();
    const int64_t copies =
        std::clamp<int64_t>(std::min({uncontended_bins, affordable, values / values_per_copied_bin}) / window, 1,
                            has_float_bins_ ? 1 : max_copies);
    MemoryHandle limbs = pipeline_.scratch(window * copies * bin_bytes_);
    for (int64_t first = 0; first < scatter_.bins; first += window) {
      const LaunchArgs args{.items = values,
                            .steps = first,
                            .lanes = copies,
                            .width = std::min(window, scatter_.bins - first),
                            .count = scatter_.bins,
                            .serial = pipeline_.serial()};
      add_clearing(pipeline_, limbs, args.width * copies * bin_bytes_ / 8, first == 0 ? fault : nullptr);
      add_values(args, limbs, fault);
      add_finish(args, limbs, output);
    }
  }

 private:
  /// Where bins take few values each, clearing and rounding their limbs would be most of the work.
  [[nodiscard]] bool suits_float_bins() const {
    const DeviceInfo& info = pipeline_.traits().info;
    const bool adds_floats = info.kind == DeviceKind::cuda ||
                             (!info.is_gpu && info.has_f64 && ReducePlanner(pipeline_.planner()).joins_stages());
    return scatter_.may_give_up && adds_floats && accumulator_.is_exact() && !accumulator_.works_in_f32() &&
           pipeline_.tuning().integer_path == 0 && pass_.layout.output_count() / 16 < scatter_.bins &&
           scatter_.bins > pipeline_.local_bytes() / (accumulator_.limb_bytes() / 2);
  }

  [[nodiscard]] LaunchPlan plan_for(const LaunchArgs& args, int group, int64_t threads, int groups_per_unit) const {
    LaunchPlan plan;
    plan.args = args;
    plan.grid = {.x = std::min(ceil_div(threads, group), pipeline_.groups_to_fill(groups_per_unit)), .group = group};
    return plan;
  }

  [[nodiscard]] double limb_bytes(const LaunchArgs& args) const {
    return static_cast<double>(args.width * args.lanes * bin_bytes_);
  }

  void emit_bins(SourceBuilder& source) const {
    accumulator_.emit(source);
    source.define("IB_FLOAT_BINS", has_float_bins_);
    source.include("ops/scatter/kernels/scatter_limbs.h");
    if (has_float_bins_) source.include("ops/scatter/kernels/float_bin.h");
    if (!accumulator_.is_exact()) return;
    accumulator_.emit_fixed_point(source);
    source.include("dialect/bin_sum.h");
    source.include("ops/scatter/kernels/atomic_bin.h");
  }

  /// How many bins to declare in local memory, or 0. There are two sizes, so that few kernels serve all windows.
  [[nodiscard]] int64_t private_bins(const LaunchArgs& args) const {
    const int64_t most = pipeline_.local_bytes() / (accumulator_.is_exact() ? accumulator_.limb_bytes() / 2 : 8);
    if (has_float_bins_ || args.width > most || args.items < args.width * values_per_copied_bin) return 0;
    return args.width <= most / 4 ? most / 4 : most;
  }

  void add_values(const LaunchArgs& args, MemoryHandle limbs, MemoryHandle fault) {
    const int64_t local_bins = private_bins(args);
    const int depth = pipeline_.depth(pass_, 4);
    LaunchPlan plan = plan_for(args, pipeline_.group_size(local_bins > 0 ? 512 : 256), ceil_div(args.items, depth),
                               local_bins > 0 ? 4 : 128);
    if (local_bins > 0) plan.grid.x = std::min(plan.grid.x, args.items / (args.width * values_per_copied_bin));
    plan.depth = depth;
    plan.access = choose_access(pass_.layout, pass_.layout.rank - 1, 1, 0);

    const DType key = pass_.program.output_type(1);
    const bool has_edges = scatter_.edges != nullptr;
    Preamble preamble{fmt::format("{} {} {} ", local_bins, has_edges, has_float_bins_), [&](SourceBuilder& source) {
                        emit_bins(source);
                        source.define("IB_PRIVATE_BINS", local_bins);
                        source.define("IB_KEY", dialect_name(key));
                        source.define("IB_EDGES", has_edges);
                        if (has_edges) source.include_for("ops/scatter/kernels/edge_search.h", key);
                      }};
    accumulator_.append_key(preamble.key);
    const double search = has_edges ? std::log2(scatter_.bins + 1) * LaunchBudget::stray_access / 4 : 0;
    const double value_effort =
        pipeline_.budget().per_element(pass_, plan.access) + search + 2 * LaunchBudget::atomic_update;
    KernelCost cost = pipeline_.main_cost(static_cast<double>(args.items) * value_effort,
                                          ceil_div(args.items, int64_t{plan.grid.group} * depth));
    // Each value reaches a limb or two of its bin, in place of the result.
    cost.bytes += static_cast<double>(16 * std::min(args.items, args.width * args.lanes) -
                                      scatter_.bins * static_cast<int64_t>(item_size(dtype_)));
    pipeline_.add("ops/scatter/kernels/scatter.cl", plan, &pass_, preamble,
                  {has_edges ? scatter_.edges->handle : fault, limbs, fault, quick_scale_}, cost);
  }

  void add_finish(const LaunchArgs& args, MemoryHandle limbs, MemoryHandle output) {
    const int group = pipeline_.planner().fitting_group(128, bin_bytes_);
    Preamble preamble{has_float_bins_ ? "floats" : "", [&](SourceBuilder& source) { emit_bins(source); }};
    accumulator_.append_key(preamble.key);
    const KernelCost cost{"round", limb_bytes(args) + static_cast<double>(args.width * item_size(dtype_)),
                          limb_bytes(args) / 8, 16 * limb_bytes(args), ceil_div(args.width, group)};
    pipeline_.add("ops/scatter/kernels/scatter_finish.cl", plan_for(args, group, args.width, 64), nullptr, preamble,
                  {limbs, quick_scale_, output}, cost);
  }

  Pipeline& pipeline_;
  const Pass& pass_;
  const ScatterJob& scatter_;
  DType dtype_;
  Accumulator accumulator_;
  bool has_float_bins_;
  /// With the quick limb of scatter_limbs.h, if there is one.
  int64_t bin_bytes_;
  MemoryHandle quick_scale_;
};

}  // namespace
}  // namespace isobit::gpu

void isobit::ScatterJob::add(gpu::Pipeline& pipeline) const {
  if (rows != nullptr && pipeline.tuning().integer_path == 0 && gpu::scatter_rows(*this, pipeline)) return;
  const gpu::Traits& traits = pipeline.traits();
  if (!traits.has_int64_atomics) {
    throw DeviceError(
        fmt::format("{} ({}) lacks cl_khr_int64_base_atomics, which scatter_add and histogram need; use another device",
                    traits.info.name, traits.info.model));
  }
  gpu::ScatterBuilder(pipeline, pass, *this).add(fault.handle, output.handle);
}
