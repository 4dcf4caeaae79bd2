#pragma once

#include <bitset>
#include <optional>

#include "ops/reduce/reducer.hpp"
#include "runtime/gpu/launch_budget.hpp"
#include "runtime/pass.hpp"

namespace isobit {

/// The result is a program's last output.
inline constexpr std::size_t max_row_stages = max_program_outputs - 1;

/// Gives one value for each row, from the program's output of the same number.
struct RowStage {
  /// Without one, that output is the same all along the row.
  std::optional<Reducer> reducer;
  /// The stream through which later outputs read the value.
  std::optional<int> stream = {};
  /// If set, it gets the values.
  BufferPtr out = {};
};

/// Takes each row through the stages, and then stores the last output. The rows are the layout's reduced axes.
struct RowsJob {
  const Pass& pass;
  InlineVector<RowStage, max_row_stages> stages = {};
  /// Null if the stages are all.
  BufferPtr result = {};

  [[nodiscard]] Work work() const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
  [[nodiscard]] double effort(bool has_fast_f64) const {
    return gpu::pass_effort(pass, has_fast_f64) * static_cast<double>(pass.program.outputs.size());
  }
};

/// Turns a load into a stream that reads no memory, for a stage to feed. Returns its number.
int feed_stream(Pass& pass, std::size_t stream);

using Instructions = std::bitset<3 * max_program_operations + max_program_outputs>;

/// An instruction and all that it needs, short of those that are `known`.
Instructions needed_for(const Program& program, std::size_t last, const Instructions& known = {});

}  // namespace isobit
