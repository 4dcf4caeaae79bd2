#pragma once

#include "ops/reduce/gpu/accumulator.hpp"
#include "runtime/gpu/launch_plan.hpp"

namespace isobit::gpu {

/// The launch shapes of a reduction's four stages.
class ReducePlanner : Planner {
 public:
  explicit ReducePlanner(const Planner& planner) : Planner(planner) {}

  [[nodiscard]] LaunchPlan reduce(const Pass& pass, const Accumulator& accumulator) const;
  [[nodiscard]] LaunchPlan combine(std::int64_t outputs, std::int64_t parts, const Accumulator& accumulator) const;
  [[nodiscard]] LaunchPlan redo(const Pass& pass, const Accumulator& accumulator) const;
  [[nodiscard]] LaunchPlan redo_combine(std::int64_t outputs, std::int64_t parts) const;
  /// Whether fewer launches are worth larger kernels.
  [[nodiscard]] bool joins_stages() const;

 private:
  [[nodiscard]] bool can_join(const LaunchPlan& plan) const;
  [[nodiscard]] Access reduction_access(const Pass& pass, const Accumulator& accumulator, bool across) const;
  /// The columns with which the groups of a reduction can redo their own outputs, or 0.
  [[nodiscard]] int own_columns(const Layout& layout, const LaunchPlan& plan, const Accumulator& accumulator) const;
};

}  // namespace isobit::gpu
