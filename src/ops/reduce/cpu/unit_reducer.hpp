#pragma once

#include "base/recycled.hpp"
#include "ops/reduce/cpu/arrangement.hpp"
#include "runtime/cpu/block_evaluator.hpp"

namespace isobit::cpu {

/// A shortcut's refusal wastes a pass, so after several in a row it is tried ever more rarely.
class Patience {
 public:
  template <class Shortcut>
  bool attempt(const Shortcut& shortcut) {
    if (pause_ > 0) {
      --pause_;
      return false;
    }
    refusals_ = shortcut() ? 0 : std::min(refusals_ + 1, 16);
    pause_ = refusals_ - 2;
    return refusals_ == 0;
  }

 private:
  int refusals_ = 0;
  int pause_ = 0;
};

/// One thread's evaluator and accumulators.
class UnitReducer {
 public:
  UnitReducer(const ReduceCall& job, const Shortcuts& shortcuts, const Arrangement& plan);

  /// Reduces some rows of one unit. The result lasts until the next call.
  const Lanes& reduce(const Arrangement::Unit& unit, std::int64_t first_row, std::int64_t end_row);

  /// Writes a unit's results. Returns whether any is marked unsure.
  bool finish(const Arrangement::Unit& unit, const Lanes& state);

  /// After a whole unit is finished: whether bounds leave so many results unsure that the plain loops are faster.
  bool gives_up(const Arrangement::Unit& unit, bool any_unsure);

 private:
  struct Scratch {
    Lanes state;
    Lanes spare;
    alignas(64) std::byte rows[Tile::max_rows][block_size * 8 + 64];
    alignas(64) std::byte others[Tile::max_rows][block_size * 8 + 64];
  };

  /// The values that the shortcuts take, and any other factors: in place, or in that row of the scratch memory.
  std::pair<const void*, const void*> compute(std::int64_t first, int count, int row);
  /// Up to `count` values from `first` on, in a whole number of pieces.
  Run read_run(std::int64_t first, std::int64_t count, int piece);
  /// Leaves in `pivots_` the pivots of `count` neighbouring outputs, whose first element is `first`.
  void choose_pivots(std::int64_t first, int count);
  void add_short_runs(const Arrangement::Unit& unit);
  void add_pieces_plainly(int first_lane, const Run& run, int length);
  void add_runs(int lane, std::int64_t first, std::int64_t count, std::int64_t position);
  void add_runs_plainly(int lane, std::int64_t first, std::int64_t count);
  void add_tiles(const Arrangement::Unit& unit, std::int64_t first_row, std::int64_t end_row);
  void add_rows_plainly(const Arrangement::Unit& unit, std::int64_t first_row, std::int64_t end_row);
  void read_tile(Tile& tile, std::int64_t first, std::int64_t row_step);
  void count_positions_abreast(int columns);

  const ReduceCall& job_;
  const ReducerLoops& loops_;
  const Shortcuts& shortcuts_;
  const Arrangement& plan_;
  /// Whether the input is large enough to be worth prefetching.
  bool is_large_;
  std::int64_t finished_ = 0;
  std::int64_t unsure_ = 0;
  Patience patience_;
  BlockEvaluator evaluator_;
  Recycled<Scratch> scratch_;
  std::byte* const pivots_ = scratch_->others[0];
  Lanes& state_ = scratch_->state;
};

}  // namespace isobit::cpu
