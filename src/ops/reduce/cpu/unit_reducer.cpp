#include "ops/reduce/cpu/unit_reducer.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace isobit::cpu {
namespace {

using std::int64_t;

/// For the reducers whose fields are 8 bytes wide: all but the folds, whose shortcuts never refuse.
void copy_lanes(const Lanes& from, int from_lane, Lanes& to, int to_lane, std::size_t count = 1) {
  for (int k = 0; k < Lanes::max_fields; ++k) {
    std::memcpy(to.field[k] + std::ptrdiff_t{8} * to_lane, from.field[k] + std::ptrdiff_t{8} * from_lane, 8 * count);
  }
}

int at_most(int64_t count, int limit) { return static_cast<int>(std::min<int64_t>(count, limit)); }

}  // namespace

UnitReducer::UnitReducer(const ReduceCall& job, const Shortcuts& shortcuts, const Arrangement& plan)
    : job_(job),
      loops_(job.loops),
      shortcuts_(shortcuts),
      plan_(plan),
      is_large_(plan.elements > 1 << 16),
      evaluator_(job.pass, plan.layout, job.map) {
  if (job.reduction.counts) std::memset(pivots_, 0, sizeof scratch_->others[0]);
}

void UnitReducer::choose_pivots(int64_t first, int count) {
  const int64_t last = first + (plan_.length - 1) * plan_.width;
  if (shortcuts_.choose_pivots == nullptr || last < first) return;
  shortcuts_.choose_pivots(pivots_, evaluator_.compute(shortcuts_.value, first, count, scratch_->rows[0]),
                           evaluator_.compute(shortcuts_.value, last, count, scratch_->rows[1]), nullptr, count);
  const auto bytes = static_cast<std::size_t>(count) * shortcuts_.value_bytes;
  for (int copies = 1; copies < plan_.rows_abreast; copies *= 2)
    std::memcpy(pivots_ + copies * bytes, pivots_, copies * bytes);
}

const Lanes& UnitReducer::reduce(const Arrangement::Unit& unit, int64_t first_row, int64_t end_row) {
  if (plan_.in_runs) {
    loops_.start(state_, unit.columns);
    const bool are_short =
        plan_.length > 0 && plan_.length <= TileLoops::longest_piece && end_row - first_row == plan_.length;
    if (are_short && shortcuts_.tiles != nullptr && shortcuts_.positions_rise) {
      add_short_runs(unit);
      return state_;
    }
    for (int lane = 0; lane < unit.columns; ++lane) {
      const int64_t first = unit.first_element + lane * plan_.length + first_row;
      if (shortcuts_.tiles != nullptr) {
        choose_pivots(first - first_row, 1);
        add_runs(lane, first, end_row - first_row, first_row);
      } else {
        add_runs_plainly(lane, first, end_row - first_row);
      }
    }
    return state_;
  }
  const int lanes = unit.columns * plan_.rows_abreast;
  if (shortcuts_.tiles != nullptr && shortcuts_.positions_rise) {
    choose_pivots(unit.first_element, unit.columns);
    add_tiles(unit, first_row, end_row);
    if (job_.reduction.reducer.kind == ReducerKind::position) count_positions_abreast(unit.columns);
  } else {
    loops_.start(state_, lanes);
    add_rows_plainly(unit, first_row, end_row);
  }
  for (int half = lanes / 2; half >= unit.columns; half /= 2) loops_.merge(state_, half, state_, half);
  return state_;
}

inline std::pair<const void*, const void*> UnitReducer::compute(int64_t first, int count, int row) {
  if (!shortcuts_.take_factors)
    return {evaluator_.compute(shortcuts_.value, first, count, scratch_->rows[row]), nullptr};
  evaluator_.compute_outputs(first, count, std::array<void*, 2>{scratch_->rows[row], scratch_->others[row]});
  return {evaluator_.first_output(), evaluator_.last_output()};
}

inline Run UnitReducer::read_run(int64_t first, int64_t count, int piece) {
  const StreamReader::Stretch stretch = evaluator_.stretch(shortcuts_.value, first);
  const StreamReader::Stretch other =
      shortcuts_.take_factors ? evaluator_.stretch(job_.pass.program.outputs.back(), first) : stretch;
  const int64_t in_place = std::min(stretch.count, other.count);
  const bool is_in_place = in_place >= at_most(count, std::max(piece, 64));
  const int most = at_most(count, is_in_place ? at_most(in_place, shortcuts_.tiles->longest_run) : block_size);
  const int length = most - most % piece;
  const auto [values, factors] = is_in_place ? std::pair(stretch.values, other.values) : compute(first, length, 0);
  const int64_t later = first + std::max(length, 4096 / shortcuts_.value_bytes);
  const void* upcoming = is_large_ && later < plan_.elements ? evaluator_.address(later) : nullptr;
  return {.values = values,
          .count = length,
          .position = -1,
          .upcoming = static_cast<const std::byte*>(upcoming != nullptr ? upcoming : values),
          .other = shortcuts_.take_factors                            ? factors
                   : piece > 1 && shortcuts_.choose_pivots != nullptr ? nullptr
                                                                      : pivots_};
}

void UnitReducer::add_short_runs(const Arrangement::Unit& unit) {
  const auto length = static_cast<int>(plan_.length);
  for (int lane = 0; lane < unit.columns;) {
    const Run run = read_run(unit.first_element + lane * plan_.length, (unit.columns - lane) * plan_.length, length);
    const int end = lane + run.count / length;
    if (!patience_.attempt([&] { return shortcuts_.tiles->add_pieces(state_, lane, run, length); })) {
      if (length <= longest_gathered_output) {
        add_pieces_plainly(lane, run, length);
      } else {
        for (; lane < end; ++lane) add_runs(lane, unit.first_element + lane * plan_.length, length, 0);
      }
    }
    lane = end;
  }
}

/// Only exact sums refuse, and they take the same values either way.
void UnitReducer::add_pieces_plainly(int first_lane, const Run& run, int length) {
  const int pieces = run.count / length;
  const GatherLoop gather = job_.map.gather->of[std::countr_zero(static_cast<unsigned>(shortcuts_.value_bytes))];
  Lanes& sums = scratch_->spare;
  std::byte* const row = scratch_->rows[1];
  loops_.start(sums, pieces);
  for (int64_t k = 0; k < length; ++k) {
    gather(row, static_cast<const std::byte*>(run.values) + k * shortcuts_.value_bytes, length, pieces);
    loops_.accumulate(sums, pieces, row, row, pieces, row);
  }
  copy_lanes(sums, 0, state_, first_lane, pieces);
}

void UnitReducer::add_runs(int lane, int64_t first, int64_t count, int64_t position) {
  // A refusal costs a second pass, so data that causes one is given ever longer stretches without a try.
  int64_t refusals = 0;
  const std::byte at_start = state_.field[0][lane];
  for (int64_t done = 0; done < count && !(shortcuts_.settle_early && state_.field[0][lane] != at_start);) {
    const int64_t at = first + done;
    Run run = read_run(at, count - done, 1);
    if (shortcuts_.positions_rise) run.position = position + done;
    if (shortcuts_.tiles->add_run(state_, lane, run)) {
      evaluator_.count_elements(run.count);
      done += run.count;
      refusals = 0;
      continue;
    }
    refusals = std::min<int64_t>(refusals + 1, 16);
    const int64_t skipped = std::min(count - done, run.count * std::max<int64_t>(refusals - 2, 1));
    add_runs_plainly(lane, at, skipped);
    done += skipped;
  }
}

void UnitReducer::add_runs_plainly(int lane, int64_t first, int64_t count) {
  Lanes& spread = scratch_->spare;
  int lanes = 1;
  while (lanes < 64 && int64_t{8} * lanes <= count) lanes *= 2;
  loops_.start(spread, lanes);
  copy_lanes(state_, lane, spread, 0);
  for (int64_t at = first; at < first + count; at += block_size) {
    const int length = at_most(first + count - at, block_size);
    evaluator_.run(at, length);
    // The processor does not foresee the next page.
    const int64_t later = at + int64_t{2} * block_size;
    loops_.accumulate(spread, lanes, evaluator_.first_output(), evaluator_.last_output(), length,
                      evaluator_.upcoming(later < plan_.elements ? later : at));
  }
  for (int half = lanes / 2; half > 0; half /= 2) loops_.merge(spread, half, spread, half);
  copy_lanes(spread, 0, state_, lane);
}

void UnitReducer::read_tile(Tile& tile, int64_t first, int64_t row_step) {
  // Rows that follow each other in the stream are read together.
  const int together = row_step == tile.columns ? block_size / tile.columns : 1;
  for (int row = 0; row < tile.rows; row += together) {
    const int rows = std::min(together, tile.rows - row);
    const auto [values, factors] = compute(first + row * row_step, rows * tile.columns, row);
    for (int k = 0; k < rows; ++k) {
      const int64_t offset = int64_t{k} * tile.columns * shortcuts_.value_bytes;
      tile.row[row + k] = static_cast<const std::byte*>(values) + offset;
      tile.other[row + k] = factors != nullptr ? static_cast<const std::byte*>(factors) + offset : pivots_;
    }
  }
}

void UnitReducer::add_tiles(const Arrangement::Unit& unit, int64_t first_row, int64_t end_row) {
  const int abreast = plan_.rows_abreast;
  const int64_t row_step = abreast * plan_.width;
  bool fresh = end_row - first_row >= abreast;
  if (!fresh) loops_.start(state_, unit.columns * abreast);
  // Rows that lie whole pages apart share a set of the first cache, where prefetched rows evict those in use. That
  // costs more than it gains unless they come from memory.
  const bool rows_collide = row_step * shortcuts_.value_bytes % 4096 == 0;
  const bool prefetches = rows_collide ? plan_.elements > (16 << 20) / shortcuts_.value_bytes : is_large_;
  Tile tile{};
  tile.position_step = abreast;
  for (int64_t row = first_row; row < end_row; fresh = false) {
    const int covered = at_most(end_row - row, Tile::max_rows * abreast);
    const int side_by_side = std::min(covered, abreast);
    tile.rows = covered / side_by_side;
    tile.columns = unit.columns * side_by_side;
    tile.position = row;
    const int64_t first = unit.first_element + row * plan_.width;
    const int64_t next_row = row + int64_t{tile.rows} * side_by_side;
    read_tile(tile, first, row_step);

    // The processor does not foresee the jump to the next rows, or to the top of the next unit.
    const bool moves_sideways = next_row == plan_.length && plan_.tiles > 1;
    const int64_t later = moves_sideways ? unit.first_element + unit.columns : first + (next_row - row) * plan_.width;
    const bool looks_ahead = prefetches && later + row_step < plan_.elements;
    const auto* upcoming = static_cast<const std::byte*>(looks_ahead ? evaluator_.address(later) : nullptr);
    tile.upcoming = upcoming != nullptr ? upcoming : static_cast<const std::byte*>(tile.row[0]);
    tile.upcoming_pitch =
        upcoming != nullptr ? static_cast<const std::byte*>(evaluator_.address(later + row_step)) - upcoming : 0;

    if (!patience_.attempt([&] { return shortcuts_.tiles->add_tile(state_, tile, fresh); })) {
      // Only exact sums refuse, and they take the same values either way.
      if (fresh) loops_.start(state_, tile.columns);
      for (int k = 0; k < tile.rows; ++k) {
        loops_.accumulate(state_, tile.columns, tile.row[k], tile.row[k], tile.columns, tile.row[k]);
      }
    }
    row = next_row;
  }
}

/// A tile gives one position to all rows that lie side by side.
void UnitReducer::count_positions_abreast(int columns) {
  auto* positions = reinterpret_cast<int64_t*>(state_.field[1]);
  for (int row = 1; row < plan_.rows_abreast; ++row) {
    for (int lane = row * columns; lane < (row + 1) * columns; ++lane) positions[lane] += positions[lane] < 0 ? 0 : row;
  }
}

void UnitReducer::add_rows_plainly(const Arrangement::Unit& unit, int64_t first_row, int64_t end_row) {
  const int lanes = unit.columns * plan_.rows_abreast;
  const int rows_per_block = plan_.tiles > 1 ? 1 : block_size / lanes * plan_.rows_abreast;
  for (int64_t row = first_row; row < end_row; row += rows_per_block) {
    const int count = at_most(end_row - row, rows_per_block) * unit.columns;
    const int64_t first = unit.first_element + row * plan_.width;
    evaluator_.run(first, count);
    // The processor foresees neither the jump to a tile's next row nor the next page.
    const int64_t later = first + 2 * plan_.width * rows_per_block;
    loops_.accumulate(state_, lanes, evaluator_.first_output(), evaluator_.last_output(), count,
                      evaluator_.upcoming(later < plan_.elements ? later : first));
  }
}

bool UnitReducer::gives_up(const Arrangement::Unit& unit, bool any_unsure) {
  finished_ += unit.columns;
  if (!any_unsure || !shortcuts_.are_bounded) return false;
  for (int k = 0; k < unit.columns; ++k) unsure_ += int{loops_.is_unsure(job_.result(unit.first_output + k))};
  // The integer path takes as long for one short output as bounds save on hundreds.
  return unsure_ > 4 && 256 * unsure_ > finished_;
}

bool UnitReducer::finish(const Arrangement::Unit& unit, const Lanes& state) {
  const Goal goal = job_.goal(unit.first_output);
  std::byte* const results = job_.result(unit.first_output);
  if (shortcuts_.round == nullptr) return loops_.finish(state, unit.columns, goal, results);
  if (!shortcuts_.round(state, unit.columns, goal, results)) return false;
  // The dialect finishes plain sums and means in vectors, and all else one lane at a time.
  if (goal.statistic <= Statistic::mean && !goal.to_odd) return loops_.finish(state, unit.columns, goal, results);

  std::array<int, block_size> unsure;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  int count = 0;
  for (int lane = 0; lane < unit.columns; ++lane) {
    if (loops_.is_unsure(results + lane * job_.result_bytes)) unsure[count++] = lane;
    if (count > 16 && 2 * count > lane) return loops_.finish(state, unit.columns, goal, results);
  }
  for (int k = 0; k < count; ++k) copy_lanes(state, unsure[k], scratch_->spare, k);
  const bool any_left = loops_.finish(scratch_->spare, count, goal, scratch_->rows[0]);
  for (int k = 0; k < count; ++k) {
    std::memcpy(results + unsure[k] * job_.result_bytes, scratch_->rows[0] + k * job_.result_bytes, job_.result_bytes);
  }
  return any_left;
}

}  // namespace isobit::cpu
