#pragma once

#include "ops/linalg/job.hpp"
#include "ops/matmul/matrix_kernel.hpp"

namespace isobit::gpu {

struct FactorKernel : MatrixKernel {
  FactorKernel(Pipeline& pipeline, DType dtype, int group, std::int64_t resident)
      : MatrixKernel(pipeline, dtype, group, resident) {
    include("ops/linalg/kernels/arguments.h");
    include("ops/linalg/kernels/common.h");
  }

  /// Includes kernels/factor.h, for the results that the job asks for.
  void include_delivery(const FactorJob& job, bool in_pieces) {
    define("IB_GOAL", static_cast<int>(job.goal));
    define("IB_WITH_STATUS", job.status != nullptr);
    define("IB_WITH_LOG", job.goal == FactorGoal::slogdet);
    define("IB_IN_PIECES", in_pieces);
    include(job.goal == FactorGoal::slogdet ? "ops/linalg/kernels/log_determinant.h" : "ops/linalg/kernels/diagonal.h");
    include("ops/linalg/kernels/factor.h");
  }
};

/// Kernels ignore the buffers that their goal has no use for, so any valid one will do for those.
inline MemoryHandle handle_or_out(const FactorJob& job, const BufferPtr& buffer) {
  return (buffer ? buffer : job.out)->handle;
}

/// The most scratch memory for a factorisation, unless one matrix needs more.
std::int64_t workspace_bytes(const Pipeline& pipeline);

/// For matrices of any order, with the whole device on each if they are few.
void add_blocked_factorisation(Pipeline& pipeline, const FactorJob& job);

}  // namespace isobit::gpu
