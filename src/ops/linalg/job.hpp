#pragma once

#include "ops/matmul/job.hpp"
#include "runtime/tuning.hpp"

namespace isobit {

namespace matrix_words {
#include "ops/linalg/kernels/arguments.h"
}  // namespace matrix_words

enum class FactorGoal : std::uint8_t {
  det = matrix_words::IB_GOAL_DET,
  slogdet = matrix_words::IB_GOAL_SLOGDET,
  solve = matrix_words::IB_GOAL_SOLVE,
  inverse = matrix_words::IB_GOAL_INVERSE,
  cholesky = matrix_words::IB_GOAL_CHOLESKY,
};

/// Factorisations of at least one f32 or f64 matrix, of order 1 or more. `args.columns` is that of each result, and 0
/// for a determinant.
struct FactorJob {
  FactorGoal goal = FactorGoal::det;
  DType dtype = DType::f32;
  matrix_words::IbMatrixArgs args{};
  BufferPtr a;
  /// For `solve`.
  BufferPtr b;
  BufferPtr out;
  /// For `slogdet`. For `cholesky`, the number of pivots before the first fault.
  BufferPtr sign;
  /// Null if none is wanted.
  BufferPtr status;

  [[nodiscard]] Work work() const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
  [[nodiscard]] double effort(bool has_fast_f64) const;
};

/// The most scratch memory that large matrices may take, unless one alone needs more. The tuning for a scatter's
/// scratch sets this too.
inline std::int64_t factor_scratch_bytes(const Tuning& tuning) {
  return tuning.scatter_kib > 0 ? tuning.scatter_bytes() : std::int64_t{1} << 30;
}

}  // namespace isobit
