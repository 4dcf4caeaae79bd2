#pragma once

#include <span>
#include <vector>

#include "runtime/cpu/loops.hpp"
#include "table/cpu/strip_loops.hpp"
#include "table/formula.hpp"

namespace isobit::cpu {

/// Some rows of a column or of a value. `nulls` holds 1 for each null.
struct Strip {
  const std::uint64_t* codes = nullptr;
  const std::uint8_t* nulls = nullptr;
};

/// Runs a formula on a strip, one loop for each step. One per thread.
class FormulaRunner {
 public:
  /// `isa` is a place among `instruction_sets`.
  FormulaRunner(const Formula& formula, std::span<const std::uint64_t> constants, std::size_t isa);

  /// Takes up to `strip_rows`. Returns their highest failure, or 0.
  std::uint64_t run(std::span<const Strip> columns, int rows);

  /// Valid until the next run.
  template <class T>
  [[nodiscard]] const T* output(std::size_t k) const {
    return static_cast<const T*>(values_[formula_.outputs[k]]);
  }
  /// For a formula whose outputs are codes and nulls in turn.
  [[nodiscard]] Strip strip(std::size_t k) const {
    return {output<std::uint64_t>(2 * k), output<std::uint8_t>(2 * k + 1)};
  }

 private:
  struct alignas(64) Block {
    std::uint64_t words[strip_rows];
  };

  const Formula& formula_;
  std::span<const std::uint64_t> constants_;
  std::size_t isa_;
  std::vector<Block> blocks_;
  /// For each step.
  std::vector<int> places_;
  std::vector<const void*> values_;
};

/// The bits of a step for one row. `table` is what it looks up, if anything.
std::uint64_t run_step_once(const FormulaStep& step, DType operand, const std::array<std::uint64_t, 3>& operands,
                            const std::uint64_t* table);

}  // namespace isobit::cpu
