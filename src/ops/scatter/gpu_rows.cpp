// Lists the rows that go to each row of the result, which is then summed in one visit and needs no bins.

#include <algorithm>
#include <cmath>

#include "ops/reduce/gpu/accumulator.hpp"
#include "ops/reduce/gpu/zeros.hpp"
#include "ops/scatter/rows.hpp"
#include "runtime/gpu/program_source.hpp"

namespace isobit::gpu {
namespace {

LaunchPlan thread_for_each(const Pipeline& pipeline, LaunchArgs args, std::int64_t items) {
  LaunchPlan plan;
  plan.args = args;
  plan.args.items = items;
  plan.grid.group = pipeline.group_size(256);
  plan.grid.x = pipeline.looping_groups(ceil_div(items, plan.grid.group));
  return plan;
}

MemoryHandle add_row_lists(Pipeline& pipeline, const ScatterJob& job, const LaunchArgs& args) {
  MemoryHandle lists = add_zeros(pipeline, args.count + args.steps / 2 + 1, job.fault.handle);
  for (const int stage : {0, 1, 2}) {
    const LaunchPlan plan = thread_for_each(pipeline, args, stage == 1 ? args.count : args.steps);
    const auto emit = [&](SourceBuilder& source) {
      source.define("IB_STAGE", stage);
      source.include("ops/scatter/kernels/row_lists.h");
    };
    pipeline.add("ops/scatter/kernels/list_rows.cl", plan, nullptr, {std::to_string(stage), emit},
                 {job.rows->targets->handle, lists, job.fault.handle},
                 KernelCost{.step = "lists", .bytes = 16 * static_cast<double>(plan.args.items)});
  }
  return lists;
}

}  // namespace

bool scatter_rows(const ScatterJob& job, Pipeline& pipeline) {
  const Pass& pass = job.rows->values;
  const DType dtype = pass.program.output_type(0);
  const std::int64_t width = job.rows->width;
  const std::int64_t sources = pass.layout.output_count() / width;
  const std::int64_t rows = job.bins / width;
  // Under a watchdog no thread may have a list of any length to redo.
  if (pipeline.budget().is_set() || !ScatteredRows::fit(sources, rows, pipeline.tuning())) return false;
  // Many short rows would queue for their places in a few lists.
  if (width < 64 && sources > 16 * rows) return false;

  const Accumulator accumulator({.reducer = {.dtype = dtype, .to_odd = job.to_odd}, .counts = nullptr},
                                pipeline.traits(), pipeline.tuning());
  const auto widest = static_cast<int>(std::min<std::int64_t>(width & -width, pass.program.cost() > 100 ? 1 : 4));
  const Access access = choose_access(pass.layout, pass.layout.rank - 1, widest, static_cast<int>(item_size(dtype)));
  // So a thread takes about as many pieces as single rows, at worst.
  std::int64_t piece = std::max<std::int64_t>(floor_power_of_two(std::llround(std::sqrt(sources))), 32);
  const auto piece_bytes = [&] { return sources / piece * width * accumulator.state_bytes(); };
  while (piece_bytes() > pipeline.tuning().scatter_bytes() / 4) piece *= 2;
  const int targets = sources <= 2 * rows ? pipeline.depth(pass, 4) : 1;
  const LaunchArgs args{.steps = sources,
                        .lanes = piece,
                        .width = width / access.vector,
                        .tiles = ceil_div(rows, targets),
                        .count = rows,
                        .serial = pipeline.serial()};

  MemoryHandle lists = add_row_lists(pipeline, job, args);
  MemoryHandle pieces = sources < piece ? lists : pipeline.scratch(piece_bytes());
  const auto add_sums = [&](bool of_pieces, std::int64_t count, const KernelCost& cost) {
    LaunchPlan plan = thread_for_each(pipeline, args, count * args.width);
    plan.access = access;
    plan.depth = pipeline.depth(pass, of_pieces ? 8 : 4);
    plan.resident = of_pieces ? 0 : std::clamp(1024 / plan.grid.group, 1, 16);
    Preamble preamble{fmt::format("{} {} ", of_pieces, targets), [&](SourceBuilder& source) {
                        accumulator.emit(source);
                        accumulator.emit_fixed_point(source, "");
                        emit_single_loads(source, pass, access);
                        source.define("IB_PIECES", of_pieces);
                        source.define("IB_TARGETS", targets);
                        source.include("dialect/elements.h");
                        source.include("ops/scatter/kernels/row_lists.h");
                      }};
    accumulator.append_key(preamble.key);
    pipeline.add("ops/scatter/kernels/sum_rows.cl", plan, &pass, preamble,
                 {job.rows->targets->handle, lists, pieces, job.output.handle}, cost);
  };
  if (sources >= piece) add_sums(true, sources / piece, {.step = "long lists"});
  add_sums(false, args.tiles, pipeline.main_cost(0, 0));
  return true;
}

}  // namespace isobit::gpu
