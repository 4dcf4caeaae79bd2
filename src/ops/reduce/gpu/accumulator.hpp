#pragma once

#include <optional>
#include <string>

#include "ops/reduce/accumulation.hpp"
#include "ops/reduce/job.hpp"
#include "runtime/gpu/launch_budget.hpp"
#include "runtime/gpu/source_builder.hpp"
#include "runtime/tuning.hpp"

namespace isobit::gpu {

/// A reducer as one device runs it.
class Accumulator {
 public:
  /// `least_levels` asks for more exactness than one sum needs, for work that certifies very many.
  Accumulator(const Reduction& reduction, const Traits& traits, const Tuning& tuning, int least_levels = 1);

  /// Keeps the totals unrounded, and has no integer path behind it.
  Accumulator(const Accumulation& accumulation, const Traits& traits, const Tuning& tuning);

  [[nodiscard]] bool is_exact() const { return reducer_.kind == ReducerKind::exact && partial_words_ == 0; }
  [[nodiscard]] bool has_moments() const { return reducer_.has_moments(); }
  /// Whether it sums the distances of the terms from one of them. The zeros that stand for NaNs must stay zeros.
  [[nodiscard]] bool takes_pivots() const { return is_exact() && reducer_.is_shift_invariant() && !counted_; }
  [[nodiscard]] bool works_in_f32() const { return is_exact() && real_ == DType::f32; }
  /// The size of the dialect's IbState.
  [[nodiscard]] std::int64_t state_bytes() const;
  /// The size of the integer path's limbs for one output.
  [[nodiscard]] std::int64_t limb_bytes() const;

  /// What rounding the limbs of one output costs, in terms added to them.
  [[nodiscard]] std::int64_t rounding_terms() const { return limb_bytes() / (reducer_.has_moments() ? 2 : 8) + 16; }

  /// The effort of adding a term to the state.
  [[nodiscard]] double term_effort(const LaunchBudget& budget) const {
    return static_cast<double>(state_bytes()) * budget.weight(reducer_.kind == ReducerKind::exact ? real_ : DType::f32);
  }

  void append_key(std::string& key) const;
  /// Emits the reducer's functions and ib_goal. IbArgs must come first.
  void emit(SourceBuilder& source) const;
  /// Emits the integer path, on limbs in that address space.
  void emit_fixed_point(SourceBuilder& source, std::string_view space = "IB_LOCAL") const;

 private:
  void emit_fold(SourceBuilder& source) const;
  void emit_sum(SourceBuilder& source) const;

  Reducer reducer_;
  bool counted_;
  bool distrust_;
  std::optional<DType> narrowed_;
  DType real_ = DType::f64;
  int levels_ = 2;
  /// The size of a partial sum's state; 0 for any other reducer.
  int partial_words_ = 0;
};

}  // namespace isobit::gpu
