#pragma once

#include <vector>

#include "backend/matrix_job.hpp"
#include "gpu/launch_budget.hpp"

// Cuts factorisations into pieces in which no group outlasts the launch budget. Without one there is one piece.

namespace isobit::gpu {

struct FactorPiece {
  matrix_words::IbPiece range;
  double effort;
};

/// For matrices in registers, with `threads` on each. Only a great many right-hand sides can keep those busy for long.
std::vector<FactorPiece> small_factor_pieces(const LaunchBudget& budget, const FactorJob& job, std::int64_t threads);

/// For the `teams` of dialect/linalg/large.h.
std::vector<FactorPiece> large_factor_pieces(const LaunchBudget& budget, const FactorJob& job, std::int64_t teams);

}  // namespace isobit::gpu
