#include "gpu/factor_pieces.hpp"

#include <algorithm>

namespace isobit::gpu {
namespace {

using matrix_words::IbPiece;
using std::int64_t;

/// The barriers of one step of a team, and its search for a pivot.
constexpr double step_overhead = 40'000;

double real(int64_t count) { return static_cast<double>(count); }

IbPiece only_piece(const FactorJob& job) {
  return {0, job.args.items, 0, job.args.columns, 0, IB_STEPS_PER_ROW * job.args.rows};
}

/// Calls `add` with ranges of at most `widest` columns. Each range factors the matrices anew.
template <class Add>
void for_each_column_range(const FactorJob& job, int64_t widest, const Add& add) {
  IbPiece piece = only_piece(job);
  do {
    piece.end_column = std::min(piece.first_column + std::max(widest, job.args.rows), job.args.columns);
    add(piece);
    piece.first_column = piece.end_column;
  } while (piece.first_column < job.args.columns);
}

/// The elements that a team updates in one step.
double updates_of(const FactorJob& job, const IbPiece& piece, int64_t step) {
  const int64_t n = job.args.rows;
  const double rows = real(n - step % n);
  if (step < n) return rows * rows;
  if (step >= 3 * n) return job.status ? rows * real(n) : 0;
  const bool solves = job.goal == FactorGoal::solve || job.goal == FactorGoal::inverse;
  // A row of fewer columns still takes a warp's turn.
  return solves ? rows * real(std::max<int64_t>(piece.end_column - piece.first_column, 32)) : 0;
}

}  // namespace

std::vector<FactorPiece> small_factor_pieces(const LaunchBudget& budget, const FactorJob& job, int64_t threads) {
  const double n = real(job.args.rows);
  const double column_effort = n * ((n + 10) * budget.weight(job.dtype) + 2 * LaunchBudget::stray_access);
  const int64_t widest = budget.longest_run(column_effort, job.args.items * threads, 1) * threads;
  std::vector<FactorPiece> pieces;
  for_each_column_range(job, widest, [&](const IbPiece& piece) {
    const double columns = real(piece.end_column - piece.first_column) + n * (job.status ? 2 : 1);
    pieces.push_back({piece, real(job.args.items) * columns * column_effort});
  });
  return pieces;
}

std::vector<FactorPiece> large_factor_pieces(const LaunchBudget& budget, const FactorJob& job, int64_t teams) {
  if (!budget.is_set()) return {{only_piece(job), 1}};
  const double allowance = budget.group_allowance(teams);
  const double update_effort =
      budget.weight(job.dtype) + 2 * static_cast<double>(item_size(job.dtype)) * LaunchBudget::effort_per_byte;
  std::vector<FactorPiece> pieces;
  const auto widest = static_cast<int64_t>(allowance / update_effort / real(job.args.rows));
  for_each_column_range(job, widest, [&](IbPiece whole) {
    // The runs of steps of one matrix.
    std::vector<FactorPiece> runs{{whole, 0}};
    for (int64_t step = 0; step < whole.end_step; ++step) {
      const double updates = updates_of(job, whole, step);
      if (updates == 0) continue;
      const double effort = updates * update_effort + step_overhead;
      if (step > 0 && runs.back().effort + effort > allowance) {
        runs.back().range.end_step = whole.first_step = step;
        runs.push_back({whole, 0});
      }
      runs.back().effort += effort;
    }
    const int64_t each = runs.size() > 1 ? 1 : std::max<int64_t>(static_cast<int64_t>(allowance / runs[0].effort), 1);
    for (int64_t first = 0; first < job.args.items; first += teams * each) {
      for (FactorPiece run : runs) {
        run.range.first_item = first;
        run.range.end_item = std::min(first + teams * each, job.args.items);
        run.effort *= real(run.range.end_item - first);
        pieces.push_back(run);
      }
    }
  });
  return pieces;
}

}  // namespace isobit::gpu
