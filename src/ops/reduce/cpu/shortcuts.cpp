#include "ops/reduce/cpu/shortcuts.hpp"

#include "base/dtype_traits.hpp"

namespace isobit::cpu {
namespace {

bool counts_reduced_elements(const Layout& layout, const Stream& stream) {
  for (int axis = 0; axis < layout.rank; ++axis) {
    const std::int64_t wanted = axis < layout.kept_rank ? 0 : layout.count(axis + 1, layout.rank);
    if (layout.extents[axis] != 1 && stream.strides[axis] != wanted) return false;
  }
  return stream.offset == 0;
}

RoundingLoops::Loop find_rounding(const RoundingLoops& loops, const ReduceCall& job, bool is_bounded) {
  const Goal goal = job.goal(0);
  if (goal.counts != nullptr || goal.distrust || goal.count <= goal.ddof || goal.count > RoundingLoops::largest_count) {
    return nullptr;
  }
  const bool is_f64 = job.reduction.reducer.dtype == DType::f64;
  if (is_f64 && goal.to_odd) return nullptr;
  return (is_bounded ? loops.of_bounded : loops.of)[is_f64 ? 2 : int{goal.to_odd}][static_cast<int>(goal.statistic)];
}

Shortcuts with_bounded_loops(Shortcuts found, const Context& context, const ReduceCall& job) {
  const BoundedLoops& loops = context.loops(bounded_loops);
  const Reducer& reducer = job.reduction.reducer;
  // A result that is rounded to odd is unsure wherever it is exact, as those of a few narrow terms mostly are.
  if (reducer.to_odd && reducer.statistic != Statistic::norm && job.pass.layout.reduced_count() < 64) return found;
  const int wide = int{reducer.dtype == DType::f64};
  found.are_bounded = true;
  found.round = find_rounding(context.loops(rounding_loops), job, true);
  found.take_factors = job.pass.program.outputs.back() != found.value;
  found.tiles = &(reducer.has_moments() ? loops.moments : found.take_factors ? loops.products : loops.squares)[wide];
  found.value_bytes = static_cast<int>(item_size(reducer.dtype));
  // The zeros that stand for NaNs must stay zeros.
  if (reducer.is_shift_invariant() && !job.reduction.counts) found.choose_pivots = loops.choose_pivots[wide];
  return found;
}

}  // namespace

Shortcuts find_shortcuts(const Context& context, const ReduceCall& job, bool may_bound) {
  const Program& program = job.pass.program;
  const Reducer& reducer = job.reduction.reducer;
  const Instruction& output = program.instructions[program.outputs.front()];
  Shortcuts found{.value = program.outputs.front()};
  const TileLoops* by_type = context.loops(sum_loops).of;
  switch (reducer.kind) {
    case ReducerKind::exact:
      if (reducer.terms == Terms::pair) return found;
      if (reducer.terms == Terms::single) found.round = find_rounding(context.loops(rounding_loops), job, false);
      if (reducer.terms == Terms::product || reducer.has_moments()) {
        return may_bound ? with_bounded_loops(found, context, job) : found;
      }
      break;
    case ReducerKind::wrapping_sum:
      if (output.op == Op::cast && !is_float(program.operand_type(output))) found.value = output.operands[0];
      break;
    case ReducerKind::minimum: by_type = context.loops(extreme_loops).value[0]; break;
    case ReducerKind::maximum: by_type = context.loops(extreme_loops).value[1]; break;
    case ReducerKind::position: {
      if (output.op != Op::min_key && output.op != Op::max_key) return found;
      const Instruction& position = program.instructions[program.outputs.back()];
      const Layout& layout = job.pass.layout;
      found.positions_rise =
          position.op == Op::position && counts_reduced_elements(layout, layout.streams[position.operands[0]]);
      found.value = output.operands[0];
      by_type = context.loops(extreme_loops).position[int{output.op == Op::max_key}];
      break;
    }
  }
  const DType dtype = program.instructions[found.value].dtype;
  found.settle_early = reducer.dtype == DType::boolean;
  found.tiles = &by_type[static_cast<int>(dtype)];
  found.value_bytes = static_cast<int>(item_size(dtype));
  return found;
}

}  // namespace isobit::cpu
