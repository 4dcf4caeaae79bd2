// Plans and assembles kernels/rows.cl.

#include <algorithm>

#include "ops/reduce/gpu/accumulator.hpp"
#include "ops/rows/job.hpp"
#include "runtime/gpu/pipeline.hpp"
#include "runtime/gpu/program_source.hpp"

namespace isobit::gpu {
namespace {

using fmt::format;
using std::int64_t;

constexpr int most_row_lanes = 512;

class RowsKernel {
 public:
  RowsKernel(const RowsJob& job, Pipeline& pipeline) : job_(job), pass_(job.pass), pipeline_(pipeline) {
    for (const RowStage& stage : job.stages) {
      if (!stage.reducer) continue;
      board_bytes_ = std::max(board_bytes_, ceil_div(accumulator_of(*stage.reducer).state_bytes(), 8) * 8);
    }
    choose_shape();
  }

  void add() const {
    std::string key{static_cast<char>(std::bit_width(static_cast<unsigned>(lanes_))), static_cast<char>(is_long_),
                    static_cast<char>(sure_depth_)};
    InlineVector<MemoryHandle, max_program_outputs> outputs;
    for (const RowStage& stage : job_.stages) {
      key += {static_cast<char>(stage.stream.value_or(-1)), static_cast<char>(stage.out != nullptr),
              static_cast<char>(stage.reducer.has_value())};
      if (stage.reducer) accumulator_of(*stage.reducer).append_key(key);
      if (stage.out) outputs.push_back(stage.out->handle);
    }
    if (job_.result) outputs.push_back(job_.result->handle);
    const double effort = pipeline_.budget().is_set() ? job_.effort(pipeline_.traits().fast_f64) : 0;
    pipeline_.add("ops/rows/kernels/rows.cl", plan_, &pass_, {std::move(key), [this](SourceBuilder& to) { emit(to); }},
                  outputs, pipeline_.main_cost(effort, plan_.args.tiles));
  }

 private:
  [[nodiscard]] Accumulator accumulator_of(const Reducer& reducer) const {
    return {Reduction{.reducer = reducer, .counts = nullptr}, pipeline_.traits(), pipeline_.tuning()};
  }

  void choose_shape() {
    const Layout& layout = pass_.layout;
    const Tuning& tuning = pipeline_.tuning();
    const bool is_gpu = pipeline_.traits().info.is_gpu;
    const bool is_cuda = pipeline_.traits().prelude == "dialect/prelude_cuda.h";
    const auto working_bytes = static_cast<int>(item_size(pass_.program.output_type(0)));
    const auto result_bytes = static_cast<int>(item_size(pass_.program.output_type(pass_.program.outputs.size() - 1)));
    // PoCL takes many seconds to compile what is unrolled.
    const int64_t length = layout.extents[layout.rank - 1];
    const auto widest = static_cast<int>(std::min(chosen_or(tuning.vector, is_gpu ? 8 : 1), length & -length));
    plan_.access = choose_access(layout, layout.rank - 1, widest, job_.result ? result_bytes : 0);
    plan_.access.still = still_streams(layout);
    const int vector = plan_.access.vector;
    LaunchArgs& args = plan_.args;
    args.items = layout.output_count();
    args.count = layout.reduced_count();
    args.steps = args.count / vector;

    // Each lane pays for every merge and rounding, so there are as few as can keep the row in their registers. But
    // they load whole sectors, and few rows must still fill the device.
    const int64_t most_depth = chosen_or(tuning.unroll, std::min(std::max(128 / working_bytes / vector, 1), 24));
    const int largest_group =
        pipeline_.planner().fitting_group(is_gpu ? most_row_lanes : 4, is_cuda ? 1 : board_bytes_);
    const int64_t filling = std::min(pipeline_.groups_to_fill(512) / args.items, args.steps);
    const int64_t wanted = std::max(
        {std::min<int64_t>(32 / (vector * working_bytes), args.steps / 4), filling, ceil_div(args.steps, most_depth)});
    lanes_ =
        static_cast<int>(std::min<int64_t>(chosen_or(tuning.lanes, floor_power_of_two(2 * wanted - 1)), largest_group));
    const int64_t depth = ceil_div(args.steps, lanes_);
    is_long_ = depth > most_depth || (!is_gpu && tuning.unroll == 0);
    // Depths of 1, 2, 3, 4, 6, 8 and so on make few kernels, and leave few lanes idle.
    const int64_t unit = floor_power_of_two(depth / 2);
    plan_.depth = static_cast<int>(!is_long_ ? ceil_div(depth, unit) * unit : !is_gpu ? 1 : vector > 1 ? 2 : 8);
    sure_depth_ =
        is_long_ ? 1 : plan_.depth - (args.steps == int64_t{lanes_} * plan_.depth ? 0 : static_cast<int>(unit));
    // A long row takes few registers, and its lanes are all that a multiprocessor may have to do.
    if (is_long_ && lanes_ == most_row_lanes && is_cuda) lanes_ = pipeline_.group_size(2 * most_row_lanes);
    plan_.grid.group = std::max(lanes_, std::min(largest_group, 128));
    plan_.resident = std::max((is_long_ ? 1024 : 512) / std::max(plan_.grid.group, 32), 1);
    args.tiles = ceil_div(args.items, plan_.grid.group / lanes_);
    plan_.grid.x = pipeline_.looping_groups(args.tiles);
  }

  void emit(SourceBuilder& source) const {
    const Program& program = pass_.program;
    std::string outputs;
    std::string steps;
    std::string feeding;
    Instructions staged;
    for (std::size_t k = 0; k < job_.stages.size(); ++k) {
      const RowStage& stage = job_.stages[k];
      const std::string_view type = dialect_name(program.output_type(k));
      staged |= needed_for(program, program.outputs[k]);
      steps += stage.reducer
                   ? format("const {0} stage{1} = ib_reduce_row_{1}(IB_PASS_INPUTS args, &row, board); ", type, k)
                   : format("const {0} stage{1} = ib_row_values(IB_PASS_INPUTS args, &row).out{1}; ", type, k);
      if (stage.stream) {
        steps += format("row.known.in{}[0] = stage{}; ", *stage.stream, k);
        feeding += format("to.in{0}[e] = from.in{0}[0]; ", *stage.stream);
      }
      if (!stage.out) continue;
      outputs += format("IB_GLOBAL {}* out{}, ", type, k);
      steps += format("if (is_real && row.lane == 0) out{0}[number] = stage{0}; ", k);
    }
    std::string keeping;
    for (std::size_t k = 0; k < program.instructions.size(); ++k) {
      const Instruction& instruction = program.instructions[k];
      if (staged[k] && instruction.op == Op::load)
        keeping += format("to.in{0}[e] = from.in{0}[e]; ", instruction.operands[0]);
    }
    if (job_.result) source.define("IB_RESULT", dialect_name(program.output_type(job_.stages.size())));
    source.define("IB_STAGE_OUTPUTS", outputs);
    source.define("IB_STAGES", steps);
    source.define("IB_FEED(to, from, e)", feeding);
    source.define("IB_KEEP(to, from, e)", keeping);
    source.define("IB_LANES", lanes_);
    source.define("IB_SURE_DEPTH", sure_depth_);
    source.define("IB_LONG", is_long_);
    source.define("IB_BOARD_WORDS", board_bytes_ / 8);
    source.include("ops/rows/kernels/row.h");
    for (std::size_t k = 0; k < job_.stages.size(); ++k) {
      if (const std::optional<Reducer>& reducer = job_.stages[k].reducer) emit_stage(source, k, *reducer);
    }
  }

  void emit_stage(SourceBuilder& source, std::size_t number, const Reducer& reducer) const {
    const Accumulator accumulator = accumulator_of(reducer);
    source.instantiate(format("_{}", number), [&] {
      accumulator.emit(source);
      source.define("IB_STAGE_VALUE", format("out{}", number));
      if (accumulator.is_exact()) accumulator.emit_fixed_point(source, "");
      source.define("IB_SUMS_PLAINLY",
                    accumulator.is_exact() && reducer.dtype == DType::f32 && !accumulator.works_in_f32());
      source.include("ops/rows/kernels/tally.h");
      source.include("ops/rows/kernels/reduce_row.h");
    });
  }

  const RowsJob& job_;
  const Pass& pass_;
  Pipeline& pipeline_;
  LaunchPlan plan_;
  int64_t board_bytes_ = 32;
  int lanes_ = 1;
  int sure_depth_ = 0;
  bool is_long_ = false;
};

}  // namespace
}  // namespace isobit::gpu

void isobit::RowsJob::add(gpu::Pipeline& pipeline) const { gpu::RowsKernel(*this, pipeline).add(); }
