#include "base/float_mode.hpp"
#include "ops/reduce/accumulation.hpp"
#include "ops/reduce/cpu/shortcuts.hpp"

namespace isobit::cpu {
namespace {

/// Whether the integer path would take longer for them than the plain loops for all.
bool are_many_unsure(const ReduceCall& job) {
  const std::int64_t outputs = job.pass.layout.output_count();
  std::int64_t unsure = 0;
  for (std::int64_t k = 0; k < outputs && 32 * unsure <= outputs; ++k)
    unsure += int{job.loops.is_unsure(job.result(k))};
  return 32 * unsure > outputs;
}

}  // namespace

const ReducerLoops& ReduceLoops::find(const Reducer& reducer) const {
  const auto type = static_cast<std::size_t>(reducer.dtype);
  switch (reducer.kind) {
    case ReducerKind::wrapping_sum: return wrapping_sum;
    case ReducerKind::minimum: return minimum[type];
    case ReducerKind::maximum: return maximum[type];
    case ReducerKind::position: return position;
    case ReducerKind::exact: break;
  }
  return exact[int{reducer.dtype == DType::f64}][static_cast<int>(reducer.terms)][int{reducer.has_moments()}];
}

const ReducerLoops& PartialLoops::find(const Reducer& reducer) const {
  return exact[int{reducer.dtype == DType::f64}][static_cast<int>(reducer.terms)][int{reducer.has_moments()}];
}

}  // namespace isobit::cpu

void isobit::ReduceJob::run(const cpu::Context& context) const {
  using namespace cpu;
  const StandardFloatMode mode;
  const ReduceCall call{pass,
                        reduction,
                        context.loops(map_loops),
                        context.loops(reduce_loops).find(reduction.reducer),
                        context.tuning,
                        static_cast<std::byte*>(output.handle)};
  const Shortcuts shortcuts = find_shortcuts(context, call, context.tuning.integer_path == 0);
  Verdict verdict = reduce_in_lanes(call, shortcuts);
  if (verdict == Verdict::given_up || (verdict == Verdict::unsure && shortcuts.are_bounded && are_many_unsure(call))) {
    verdict = reduce_in_lanes(call, find_shortcuts(context, call, false));
  }
  if (verdict == Verdict::unsure) reduce_in_fixed_point(call);
}

void isobit::AccumulateJob::run(const cpu::Context& context) const {
  using namespace cpu;
  const StandardFloatMode mode;
  const Reduction reduction{.reducer = accumulation.reducer, .counts = nullptr};
  const auto call = [&](const auto& loops, int result_words) {
    return ReduceCall{pass,
                      reduction,
                      context.loops(map_loops),
                      context.loops(loops).find(reduction.reducer),
                      context.tuning,
                      static_cast<std::byte*>(output.handle),
                      sizeof(std::int64_t) * result_words};
  };
  if (accumulation.marks) {
    accumulate_in_fixed_point(call(reduce_loops, accumulation.limbs()),
                              static_cast<const std::int64_t*>(accumulation.marks->handle), accumulation.parts);
  } else {
    reduce_in_lanes(call(partial_loops, accumulation.state_words()), Shortcuts{});
  }
}
