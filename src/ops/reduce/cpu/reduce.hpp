#pragma once

#include "ops/reduce/cpu/loops.hpp"
#include "ops/reduce/job.hpp"

namespace isobit::cpu {

/// One reduction, as its two paths see it.
struct ReduceCall {
  const Pass& pass;
  const Reduction& reduction;
  const MapLoops& map;
  const ReducerLoops& loops;
  const Tuning& tuning;
  std::byte* results;
  /// The size of one result.
  std::size_t result_bytes = item_size(reduction.reducer.result_type());

  /// For the outputs from `first_output` on.
  [[nodiscard]] Goal goal(std::int64_t first_output) const;
  [[nodiscard]] std::byte* result(std::int64_t output) const;
};

struct Shortcuts;

enum class Verdict : std::uint8_t { sure, unsure, given_up };

/// Writes every result, or its unsure mark. Only `BoundedLoops` are ever given up, which leaves some unwritten.
Verdict reduce_in_lanes(const ReduceCall& job, const Shortcuts& shortcuts);

/// Replaces the unsure marks.
void reduce_in_fixed_point(const ReduceCall& job);

/// Writes the limbs of `parts` parts of each output that has a mark.
void accumulate_in_fixed_point(const ReduceCall& job, const std::int64_t* marks, std::int64_t parts);

}  // namespace isobit::cpu
