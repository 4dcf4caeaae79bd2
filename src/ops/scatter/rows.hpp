#pragma once

#include "ops/scatter/job.hpp"
#include "runtime/cpu/context.hpp"

namespace isobit::cpu {

/// Does a job that has `rows`. Returns false if an index is out of range, a sum needs the integer path, or the
/// budget for scratch memory is too small.
bool scatter_rows(const ScatterJob& job, const Context& context);

}  // namespace isobit::cpu

namespace isobit::gpu {

/// Adds the launches of a job that has `rows`, unless the budget for scratch memory or for a launch is too small.
bool scatter_rows(const ScatterJob& job, Pipeline& pipeline);

}  // namespace isobit::gpu
