#include "ops/matmul/cpu_plan.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "base/dtype_traits.hpp"
#include "base/shape.hpp"

namespace isobit::cpu {
namespace {

using std::int64_t;

// Costs are rough counts of cycles.
constexpr double fma_latency = 4;
constexpr double cycles_worth_a_thread = 6'000;

/// A slab of b takes about half of the second-level cache, which is larger where vectors are wider.
constexpr int64_t slab_vectors = 8192;
constexpr int64_t longest_slab = 512;
/// A strip of this length stays in the first-level cache.
constexpr int64_t middling_slab = 128;
/// What is read once goes in slabs so short that reading overlaps the arithmetic.
constexpr int64_t short_slab = 32;
/// Processors fetch ahead in only so many rows.
constexpr int64_t streamed_rows = 8;
/// So few use b too seldom to repay a copy.
constexpr int64_t few_rows = 2 * patch_height;

int64_t round_up(int64_t count, int64_t unit) { return ceil_div(count, unit) * unit; }

/// To pack one step of a vector of lines.
double packing_cost(const ProductPlan& plan, int64_t apart, int64_t step) {
  return apart == 1 ? 1 : apart == 2 ? 2 : step == 1 ? 2.5 : step == 2 ? 4 : as_double(plan.chains.lanes);
}

/// Whether `wide` can be transposed in registers, and never packed.
bool has_lines_along(const ProductPlan& plan, int64_t rows, const Lines& narrow, const Lines& wide) {
  return is_float(plan.dtype) && narrow.type == plan.dtype && wide.type == plan.dtype && wide.step == 1 &&
         rows <= most_rows_along && plan.args.inner > 1;
}

bool has_dots_along(const ProductPlan& plan) {
  return has_lines_along(plan, plan.args.rows * plan.args.columns, plan.a, plan.b) && plan.a.step == 1;
}

double vector_step_cost(const ProductPlan& plan) { return plan.follows_rule() ? 2.5 : 0.5; }

/// From beyond a core's own caches.
double reading_cost(double bytes) { return bytes / 12; }

/// Of one step of a block.
double arithmetic_cost(const ProductPlan& plan, int64_t rows, int64_t columns) {
  const double in_a_row = as_double(ceil_div(columns, plan.chains.lanes)) * vector_step_cost(plan);
  return std::max(fma_latency, as_double(rows) * std::max(in_a_row, fma_latency / patch_height));
}

/// Of one item, if the lanes hold lines of `wide`.
double cost_in_patches(const ProductPlan& plan, int64_t rows, int64_t columns, const Lines& narrow, const Lines& wide) {
  const auto vectors = as_double(ceil_div(columns, plan.chains.lanes));
  const double crossing = std::abs(narrow.apart) < std::abs(narrow.step) ? as_double(rows) / patch_height : 0;
  const double arithmetic = arithmetic_cost(plan, rows, columns) + crossing;
  const double packing = vectors * packing_cost(plan, wide.apart, wide.step);
  const double step = has_lines_along(plan, rows, narrow, wide) ? std::max(arithmetic, packing) : arithmetic + packing;
  return as_double(plan.args.inner) * step + 2 * as_double(rows) * vectors + 30;
}

/// Of one item, if the lanes hold `count` products whose operands are so far apart.
double cost_in_lanes(const ProductPlan& plan, int64_t count, int64_t a_apart, int64_t b_apart) {
  const auto rows = as_double(plan.args.rows);
  const auto columns = as_double(plan.args.columns);
  const double packing =
      rows * packing_cost(plan, a_apart, plan.a.step) + columns * packing_cost(plan, b_apart, plan.b.step);
  const double step =
      has_dots_along(plan) ? 5 * rows * columns : 2 * packing + rows * columns * 4 * vector_step_cost(plan);
  const double filled = as_double(count) / as_double(ceil_div(count, plan.chains.lanes));
  return step * as_double(round_up(plan.args.inner, packed_steps)) / filled + 2 * rows * columns;
}

void transpose_product(ProductPlan& plan) {
  std::swap(plan.a, plan.b);
  std::swap(plan.args.a, plan.args.b);
  std::swap(plan.args.rows, plan.args.columns);
  std::swap(plan.out.row, plan.out.column);
}

/// Returns the cost of an item.
double choose_lanes(ProductPlan& plan, bool has_room_for_pieces) {
  const matrix_words::IbMatrixArgs& args = plan.args;
  const int64_t elements = args.rows * args.columns;
  const double upright = cost_in_patches(plan, args.rows, args.columns, plan.a, plan.b);
  const double transposed = cost_in_patches(plan, args.columns, args.rows, plan.b, plan.a) +
                            (args.columns > 1 ? 1.5 * as_double(elements) : 0);
  double least = std::min(upright, 1.1 * transposed);
  const auto consider = [&](LanesHold what, double cost) {
    if (cost < least) plan.lanes_hold = what;
    least = std::min(least, cost);
  };
  if (elements <= 2 * plan.chains.lanes) {
    if (args.rank == 1 && args.items > 1) {
      consider(LanesHold::items, cost_in_lanes(plan, args.items, args.a.batch[0], args.b.batch[0]));
    }
    if (has_room_for_pieces) {
      consider(LanesHold::pieces, cost_in_lanes(plan, plan.pieces, IB_PIECE_STEPS, IB_PIECE_STEPS));
    }
  }
  if (plan.lanes_hold == LanesHold::columns && least < upright) transpose_product(plan);
  return least;
}

/// Whether the steps are so close that the processor fetches them ahead, or all fit in its first-level cache.
bool is_compact(const ProductPlan& plan, const Lines& lines) {
  const int64_t step = std::abs(lines.step) * plan.bytes;
  return step <= 512 || step * plan.args.inner <= 32 << 10;
}

void choose_packing(ProductPlan& plan) {
  const matrix_words::IbMatrixArgs& args = plan.args;
  if (plan.follows_rule()) return;
  if (plan.lanes_hold != LanesHold::columns) {
    plan.packs_a = plan.packs_b = !has_dots_along(plan);
    return;
  }
  const bool is_aligned = ((args.b.offset | plan.b.step) & (plan.chains.lanes - 1)) == 0;
  const bool stays_in_cache = is_compact(plan, plan.b) && (is_aligned || args.rows <= 4 * few_rows);
  const bool is_read_once = args.rows == 1 || args.columns <= plan.chains.strip_width;
  plan.packs_a = plan.a.type != plan.dtype || !(is_compact(plan, plan.a) || is_read_once);
  plan.packs_b = plan.b.apart == 1 ? plan.b.type != plan.dtype || !(args.rows <= few_rows || stays_in_cache)
                                   : !has_lines_along(plan, args.rows, plan.a, plan.b);
  plan.streams_b = !plan.packs_b && !is_compact(plan, plan.b);
}

/// The most steps, and columns, of a slab.
std::pair<int64_t, int64_t> largest_slab(const ProductPlan& plan) {
  const matrix_words::IbMatrixArgs& args = plan.args;
  const int64_t lanes = plan.chains.lanes;
  if (plan.lanes_hold != LanesHold::columns) return {plan.packs_b ? short_slab : IB_PIECE_STEPS, args.columns};
  if (!plan.packs_b && plan.b.apart != 1) return {IB_PIECE_STEPS, 256 * lanes};
  const int64_t columns = slab_vectors * lanes / std::clamp<int64_t>(args.inner, short_slab, longest_slab);
  if (args.rows > few_rows) {
    if (plan.follows_rule()) return {middling_slab, columns};
    // The next patch must find the rest of a's cache lines.
    const bool crosses_a = !plan.packs_a && std::abs(plan.a.apart) < std::abs(plan.a.step);
    return {!crosses_a ? longest_slab : is_compact(plan, plan.a) ? middling_slab : short_slab, columns};
  }
  if (std::abs(plan.b.step) < std::abs(plan.b.apart)) {
    return {plan.follows_rule() ? longest_slab : middling_slab,
            plan.chains.strip_width * ceil_div(longest_slab, args.inner)};
  }
  if (is_compact(plan, plan.b)) return {middling_slab, columns};
  return {plan.packs_b || args.rows > 2 ? 2 * streamed_rows : streamed_rows, (plan.packs_b ? 32 : 256) * lanes};
}

/// Chooses the largest blocks that suit the caches.
void fit_caches(ProductPlan& plan) {
  const matrix_words::IbMatrixArgs& args = plan.args;
  const auto [steps, columns] = largest_slab(plan);
  const int64_t length = std::min<int64_t>(args.inner, IB_PIECE_STEPS);
  plan.slab_steps =
      length <= steps ? length : std::min(steps, round_up(ceil_div(length, ceil_div(length, steps)), packed_steps));
  plan.block_columns =
      args.columns <= columns ? args.columns : columns / plan.chains.strip_width * plan.chains.strip_width;
  // Short slabs come back to the totals often.
  const int64_t totals_bytes = plan.works_in_place() && steps == longest_slab ? 2 << 20 : 384 << 10;
  plan.block_rows =
      std::min(args.rows, round_up(totals_bytes / (plan.block_columns * plan.bytes), plan.chains.strip_height));
}

/// Evens out the blocks, and cuts them smaller if that gives the threads more equal shares. Each is `copies` tasks.
void cut_blocks(ProductPlan& plan, double copies, int64_t enough_tasks) {
  const matrix_words::IbMatrixArgs& args = plan.args;
  const ChainLoops& chains = plan.chains;
  int64_t down = ceil_div(args.rows, plan.block_rows);
  int64_t across = ceil_div(args.columns, plan.block_columns);
  if (plan.threads == 1 && down * across == 1) return;
  for (double least = HUGE_VAL;;) {
    const int64_t rows = std::min(args.rows, round_up(ceil_div(args.rows, down), chains.strip_height));
    const int64_t share = ceil_div(args.columns, across);
    const int64_t columns =
        std::min(args.columns, round_up(share, share > chains.strip_width ? chains.strip_width : chains.lanes));
    const double tasks = copies * as_double(ceil_div(args.rows, rows) * ceil_div(args.columns, columns));
    // Some thread is always late, and a block reads its lines of both operands from far away.
    const double turns = std::ceil(tasks / plan.threads) + 0.25;
    const double time =
        turns * (arithmetic_cost(plan, rows, columns) +
                 reading_cost(as_double((rows + round_up(columns, chains.lanes)) * plan.bytes + 2 * vector_bytes)));
    if (time < least) std::tie(least, plan.block_rows, plan.block_columns) = std::tuple(time, rows, columns);
    const bool can_cut_rows = rows > chains.strip_height;
    const bool can_cut_columns = columns > (can_cut_rows ? chains.strip_width : chains.lanes);
    if (tasks >= as_double(enough_tasks) || !(can_cut_rows || can_cut_columns)) return;
    ++(can_cut_columns && (!can_cut_rows || columns >= rows) ? across : down);
  }
}

void share_work(ProductPlan& plan, double item_cost, int threads, int64_t affordable_pieces) {
  const matrix_words::IbMatrixArgs& args = plan.args;
  item_cost +=
      reading_cost((as_double(args.rows + args.columns) * as_double(args.inner) + as_double(args.rows * args.columns)) *
                   as_double(plan.bytes));
  const double shares = item_cost * as_double(args.items) / cycles_worth_a_thread;
  plan.threads = static_cast<int>(std::clamp<double>(shares, 1, threads));
  if (plan.lanes_hold == LanesHold::items) {
    plan.block_items = plan.chains.lanes;
  } else if (plan.works_in_place()) {
    const double wanted = std::clamp(shares / (4 * plan.threads), 1.0, 16.0) * cycles_worth_a_thread;
    plan.block_items = static_cast<int64_t>(std::max(1.0, wanted / item_cost));
  }
  auto copies = as_double(ceil_div(args.items, plan.block_items));
  const double blocks =
      copies * as_double(ceil_div(args.rows, plan.block_rows) * ceil_div(args.columns, plan.block_columns));
  if (plan.lanes_hold == LanesHold::pieces ||
      (affordable_pieces > 1 && plan.threads > 1 && blocks < 4 * plan.threads)) {
    plan.pieces_at_once = affordable_pieces;
    if (plan.lanes_hold == LanesHold::pieces) plan.pieces_in_task = plan.chains.lanes;
    copies *= std::min(as_double(affordable_pieces), as_double(args.inner) / IB_PIECE_STEPS);
  }
  if (plan.lanes_hold != LanesHold::columns) return;
  cut_blocks(plan, copies, plan.threads == 1 ? 1 : (shares > 8 * plan.threads ? 4 : 1) * plan.threads);
}

}  // namespace

int levels_of_sums(int64_t pieces) {
  int levels = 0;
  for (; pieces > 1; pieces = ceil_div(pieces, IB_PIECES_IN_SUM)) ++levels;
  return levels;
}

ProductPlan plan_product(const ProductJob& job, const Context& context) {
  const matrix_words::IbMatrixArgs& args = job.args;
  const auto bytes = static_cast<int64_t>(item_size(job.dtype));
  const ProductLoops& loops = context.loops(product_loops).of[int{is_float(job.dtype)}][int{bytes == 8}];
  const bool is_fma = job.accumulate == Accumulate::fma;
  const auto lines = [&](const BufferPtr& buffer, DType type, int64_t count, int64_t apart, int64_t step) {
    return Lines{static_cast<const std::byte*>(buffer->handle), type, count > 1 ? apart : 1, args.inner > 1 ? step : 1};
  };
  ProductPlan plan{.loops = loops,
                   .chains = is_fma ? loops.chains : context.loops(rule_loops),
                   .rule = is_fma ? matrix_words::IbTensorRule{} : job.rule(),
                   .dtype = job.dtype,
                   .bytes = bytes,
                   .pieces = ceil_div(args.inner, IB_PIECE_STEPS),
                   .args = args,
                   .a = lines(job.a, job.a_type, args.rows, args.a.row, args.a.column),
                   .b = lines(job.b, job.b_type, args.columns, args.b.column, args.b.row),
                   .out = {static_cast<std::byte*>(job.out->handle), job.result_type, args.columns, 1}};

  // More than the caches hold would gain nothing.
  const int64_t budget = std::min<int64_t>(context.tuning.scatter_bytes(), 32 << 20);
  const int64_t affordable_pieces =
      plan.pieces == 1 ? 1
                       : std::min(plan.pieces, budget / (args.items * args.rows * args.columns * bytes) -
                                                   levels_of_sums(plan.pieces));
  const double item_cost = choose_lanes(plan, affordable_pieces > 1);
  choose_packing(plan);
  fit_caches(plan);
  share_work(plan, item_cost, context.tuning.threads, affordable_pieces);
  return plan;
}

}  // namespace isobit::cpu
