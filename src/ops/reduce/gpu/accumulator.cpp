#include "ops/reduce/gpu/accumulator.hpp"

namespace isobit::gpu {

Accumulator::Accumulator(const Reduction& reduction, const Traits& traits, const Tuning& tuning, int least_levels)
    : reducer_(reduction.reducer),
      counted_(reduction.counts != nullptr),
      distrust_(tuning.integer_path != 0),
      narrowed_(reduction.narrowed) {
  if (reducer_.dtype != DType::f32) return;
  const bool widen = traits.info.has_f64 && (tuning.f32_sums == 0 ? traits.fast_f64 : tuning.f32_sums == 2);
  real_ = widen ? DType::f64 : DType::f32;
  // Three f32 levels hold 72 bits, enough never to widen. A variance cancels, and so needs more than one f64 holds.
  levels_ = !widen ? 3 : reducer_.has_moments() ? 2 : least_levels;
}

Accumulator::Accumulator(const Accumulation& accumulation, const Traits& traits, const Tuning& tuning)
    : Accumulator(Reduction{.reducer = accumulation.reducer, .counts = nullptr}, traits, tuning) {
  partial_words_ = accumulation.state_words();
}

std::int64_t Accumulator::state_bytes() const {
  if (partial_words_ > 0) return std::int64_t{8} * partial_words_;
  if (reducer_.kind == ReducerKind::position) return 16;
  if (!is_exact()) return static_cast<std::int64_t>(item_size(reducer_.dtype));
  const int fields = (levels_ + 1) * (reducer_.has_moments() ? 2 : 1) + int{real_ == reducer_.dtype};
  return fields * static_cast<std::int64_t>(item_size(real_));
}

std::int64_t Accumulator::limb_bytes() const {
  const std::int64_t value_limbs = reducer_.dtype == DType::f32 ? 11 : 68;
  return 8 * value_limbs * (reducer_.has_moments() ? 3 : reducer_.terms == Terms::product ? 2 : 1);
}

void Accumulator::append_key(std::string& key) const {
  static_assert(std::has_unique_object_representations_v<Reducer>);
  key.append(reinterpret_cast<const char*>(&reducer_), sizeof reducer_);
  key.push_back(static_cast<char>(counted_));
  key.push_back(static_cast<char>(partial_words_));
  key.push_back(static_cast<char>(narrowed_.value_or(DType::f32)));
}

void Accumulator::emit(SourceBuilder& source) const {
  source.include_type(reducer_.dtype);
  source.include("dialect/reducer_kinds.h");
  source.define("IB_INPUT", dialect_name(reducer_.dtype));
  source.define("IB_EXACT", is_exact());
  source.define("IB_STATISTIC", static_cast<int>(reducer_.statistic));
  source.define("IB_TO_ODD", reducer_.to_odd);
  source.define("IB_DISTRUST", distrust_);
  source.define("IB_COUNTED", counted_);
  source.define("IB_PIVOTS", takes_pivots());
  if (narrowed_) {
    source.include_type(*narrowed_);
    source.define("IB_NARROW", fmt::format("ib_from_f32_{}", dialect_name(*narrowed_)));
  }
  if (reducer_.kind == ReducerKind::exact) {
    emit_sum(source);
  } else if (reducer_.kind == ReducerKind::position) {
    source.include("ops/reduce/kernels/position_search.h");
  } else {
    emit_fold(source);
  }
  // The host sizes the scratch memory, so a compile error is better than a disagreement.
  source.append(fmt::format("typedef char IbStateSizeCheck[sizeof(IbState) == {} ? 1 : -1];\n", state_bytes()));
  source.include("ops/reduce/kernels/goal.h");
}

void Accumulator::emit_fold(SourceBuilder& source) const {
  const std::string_view type = dialect_name(reducer_.dtype);
  const bool is_minimum = reducer_.kind == ReducerKind::minimum;
  const bool is_sum = reducer_.kind == ReducerKind::wrapping_sum;
  source.define("IB_COMBINE", fmt::format("ib_{}_{}", is_sum ? "add" : is_minimum ? "minimum" : "maximum", type));
  source.define("IB_IDENTITY", is_sum ? "0" : fmt::format("ib_{}_{}()", is_minimum ? "highest" : "lowest", type));
  source.define("IB_CANONICAL", is_float(reducer_.dtype) ? fmt::format("ib_canonical_{}", type) : "");
  source.include("ops/reduce/kernels/fold.h");
}

void Accumulator::emit_sum(SourceBuilder& source) const {
  source.include_type(real_);
  source.include_for("dialect/ball.h", real_);
  source.define("IB_REAL", dialect_name(real_));
  source.define("IB_LEVELS", levels_);
  source.define("IB_TERMS", static_cast<int>(reducer_.terms));
  source.define("IB_MOMENTS", reducer_.has_moments());
  if (partial_words_ > 0) source.include("ops/reduce/kernels/partial_tally.h");
  source.include(partial_words_ > 0 ? "ops/reduce/kernels/partial_sum.h" : "dialect/certified_sum.h");
}

void Accumulator::emit_fixed_point(SourceBuilder& source, std::string_view space) const {
  source.define("IB_LIMB_SPACE", space);
  source.include("dialect/fixed_point.h");
  source.include("dialect/fixed_sum.h");
  source.append(fmt::format("typedef char IbLimbCountCheck[8 * IB_LIMBS == {} ? 1 : -1];\n", limb_bytes()));
}

}  // namespace isobit::gpu
