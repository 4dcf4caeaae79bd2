#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/program.hpp"

// What a scan computes for each row: the array library's operations on i64, f64 and booleans, and a few of its own.

namespace isobit {

/// The functions of table/kernels/values.h that a formula may call on i64, with their numbers of operands.
#define IB_FORMULA_HELPERS(X)      \
  X(float_key, 1)                  \
  X(float_bits, 1)                 \
  X(compare_floats, 2)             \
  X(compare_integer_with_float, 2) \
  X(product_overflows, 2)          \
  X(month_of_day, 1)               \
  X(first_day_of_month, 1)

enum class FormulaHelper : std::uint8_t {
#define IB_HELPER_NAME(name, arity) name,
  IB_FORMULA_HELPERS(IB_HELPER_NAME)
#undef IB_HELPER_NAME
};

struct FormulaStep {
  enum class Kind : std::uint8_t {
    /// Of the scan's column `word`.
    code,
    null,
    /// The scan's constant at `word`, so that a kernel does not depend on it.
    constant,
    /// The bits `word`.
    immediate,
    operation,
    /// The `FormulaHelper` numbered `word`.
    helper,
    /// From i64 to f64, or back, with the same bits.
    reinterpret,
    /// One of the `count` constants from `word` on. An operand beyond them gives the last.
    look_up,
    /// Whether the operand lies in one of `count` rising ranges: pairs of constants from `word` on. The narrow form
    /// is for operands below 2^32.
    in_ranges,
    in_narrow_ranges,
  };

  Kind kind = Kind::immediate;
  /// Its type and operands, whatever its kind.
  Instruction instruction{Op::scalar, DType::i64};
  int arity = 0;
  std::uint64_t word = 0;
  int count = 0;
};

struct Formula {
  std::vector<FormulaStep> steps;
  std::vector<int> outputs;
  /// The step that is 0 unless the row has no result, as after an overflow; or -1. Of several the highest counts.
  int failure = -1;

  [[nodiscard]] bool empty() const { return outputs.empty(); }
  /// What an operation works on: the type of its last operand.
  [[nodiscard]] DType operand_type(const FormulaStep& step) const {
    return steps[step.instruction.operands[step.arity - 1]].instruction.dtype;
  }
};

}  // namespace isobit
