#pragma once

#include "runtime/gpu/launch_budget.hpp"
#include "runtime/pass.hpp"
#include "runtime/tuning.hpp"

namespace isobit {

/// The same work where whole rows of floats go to rows of bins. That is tried first.
struct ScatteredRows {
  /// In row-major order.
  Pass values;
  /// An i64 for each row.
  BufferPtr targets;
  std::int64_t width;

  /// Whether the targets and the lists that are made of them keep to the budget for scratch memory.
  static bool fit(std::int64_t rows, std::int64_t result_rows, const Tuning& tuning) {
    return 2 * rows + result_rows < std::min<std::int64_t>(tuning.scatter_bytes() / 12, 1 << 28);
  }
};

/// Sums of a program's first output, which is f32, f64 or a 64-bit integer, in the bins that its second output names.
struct ScatterJob {
  const Pass& pass;
  const Buffer& output;
  /// An i64 that is left 0 if every bin number is in range. If not, the output is unspecified.
  const Buffer& fault;
  std::int64_t bins = 0;
  bool to_odd = false;
  /// If null, the second output is an i64 bin number. If set, it is a key (f32, f64, i64 or u64) to look up among
  /// these `bins + 1` rising edges of the same type, and values with a key outside them are left out.
  BufferPtr edges;
  const ScatteredRows* rows = nullptr;
  /// Whether negative bin numbers count from the end. For the CPU alone, where a program would take longer over that.
  bool wraps = false;
  /// Whether it may also set `fault` for values that are too far apart in size for a faster method.
  bool may_give_up = false;

  [[nodiscard]] Work work() const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
  [[nodiscard]] double effort(bool has_fast_f64) const { return gpu::pass_effort(pass, has_fast_f64); }
};

}  // namespace isobit
