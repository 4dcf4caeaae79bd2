#pragma once

#include <cstdint>

#include "ops/reduce/cpu/loops.hpp"

// Faster ways to the states and results of `ReducerLoops`, for the usual reducers and the usual data.

namespace isobit::cpu {

/// A few rows of equally many values.
struct Tile {
  static constexpr int max_rows = 8;

  const void* row[max_rows];
  int rows;
  int columns;
  /// The position of the first row, and the distance between those of two rows.
  std::int64_t position;
  std::int64_t position_step;
  /// The rows to prefetch meanwhile, which start this many bytes apart.
  const std::byte* upcoming;
  std::int64_t upcoming_pitch;
  /// The other factors of products. For moments, the first holds each column's pivot.
  const void* other[max_rows];
};

/// Values that lie side by side.
struct Run {
  const void* values;
  int count;
  /// The position of the first, if the others' follow it one by one. Otherwise negative.
  std::int64_t position;
  /// As much memory, to prefetch meanwhile.
  const std::byte* upcoming;
  /// The other factors of products. For moments, the pivot; or null, for pieces to choose their own.
  const void* other = nullptr;
};

/// These take values in their own type, before the cast or key that the reducer needs, and keep totals in registers.
/// Where they cannot, they return false and leave the state alone.
struct TileLoops {
  static constexpr int longest_piece = block_size / 2;

  /// Adds each column to the lane of its number. Lanes that are `fresh` have not been started.
  bool (*add_tile)(Lanes& state, const Tile& tile, bool fresh);
  bool (*add_run)(Lanes& state, int lane, const Run& run);
  /// Cuts a run into pieces of `length`, and gives one to each lane from `first_lane` on. Those lanes have just been
  /// started, and positions start at 0 in each piece.
  bool (*add_pieces)(Lanes& state, int first_lane, const Run& run, int length);
  /// With fewer elements, an output is better off as a column of tiles, though that takes a gather.
  int shortest_run;
  int longest_run;
};

/// By the type of the values.
struct SumLoops {
  TileLoops of[all_dtypes.size()];
};

/// These bound their errors rather than find them, and so leave ties unsure. They never refuse.
struct BoundedLoops {
  /// Each by whether the values are f64.
  TileLoops products[2];
  TileLoops squares[2];
  TileLoops moments[2];
  /// Of the first and the last values of some outputs.
  MapLoop choose_pivots[2];
};

/// By whether the greatest is sought, and by the type of the values.
struct ExtremeLoops {
  TileLoops value[2][all_dtypes.size()];
  TileLoops position[2][all_dtypes.size()];
};

/// Like `ReducerLoops::finish`, but it may mark results as unsure that the latter settles. It takes a count from
/// `ddof + 1` to `largest_count`, and neither `counts` nor `distrust`.
struct RoundingLoops {
  using Loop = bool (*)(const Lanes& state, int lanes, const Goal& goal, void* out);
  static constexpr std::int64_t largest_count = 1 << 25;

  /// By the result (f32, f32 rounded to odd, f64), and by `Statistic`. A norm is of products, and the rest of single
  /// terms.
  Loop of[3][5];
  /// The same for the states of `BoundedLoops`, where ties are rare or else given up.
  Loop of_bounded[3][5];
};

IB_PER_ISA(SumLoops, sum_loops);
IB_PER_ISA(BoundedLoops, bounded_loops);
IB_PER_ISA(ExtremeLoops, extreme_loops);
IB_PER_ISA(RoundingLoops, rounding_loops);

}  // namespace isobit::cpu
