// Deals the blocks and pieces of a product to threads, and adds the pieces' totals.

#include <cstring>

#include "base/dtype_traits.hpp"
#include "base/float_mode.hpp"
#include "base/interrupt.hpp"
#include "ops/matmul/cpu_block.hpp"

namespace isobit::cpu {
namespace {

using std::int64_t;

class ProductBlocks {
 public:
  explicit ProductBlocks(const ProductPlan& plan)
      : plan_(plan),
        down_(ceil_div(plan.args.rows, plan.block_rows)),
        across_(ceil_div(plan.args.columns, plan.block_columns)) {}

  [[nodiscard]] int64_t count() const { return ceil_div(plan_.args.items, plan_.block_items) * down_ * across_; }

  ProductBlock operator[](int64_t index) const {
    const int64_t item = index / across_ / down_ * plan_.block_items;
    const int64_t top = index / across_ % down_ * plan_.block_rows;
    const int64_t left = index % across_ * plan_.block_columns;
    return {item, std::min(plan_.args.items - item, plan_.block_items),
            top,  std::min(plan_.args.rows - top, plan_.block_rows),
            left, std::min(plan_.args.columns - left, plan_.block_columns)};
  }

 private:
  const ProductPlan& plan_;
  int64_t down_;
  int64_t across_;
};

/// Room for the totals of some pieces, and for the sum that is growing at each level.
class PieceSums {
 public:
  PieceSums(const ProductPlan& plan, int64_t elements, int64_t pieces)
      : plan_(plan),
        bytes_(elements * plan.bytes),
        pieces_(pieces),
        levels_(levels_of_sums(plan.pieces)),
        scratch_(thread_scratch((pieces + levels_) * bytes_)) {}

  [[nodiscard]] std::byte* totals(int64_t slot) const {
    return reinterpret_cast<std::byte*>(scratch_.get()) + slot * bytes_;
  }
  /// Once every piece has been added.
  [[nodiscard]] const std::byte* sums() const { return totals(pieces_ + levels_ - 1); }

  /// Adds some elements of a slot, which holds that piece. Each element must take its pieces in rising order.
  void add(int64_t slot, int64_t piece, int64_t first, int64_t count) const {
    const std::byte* terms = totals(slot) + first * plan_.bytes;
    int64_t last = plan_.pieces - 1;
    for (int level = 0; level < levels_; ++level, piece /= IB_PIECES_IN_SUM, last /= IB_PIECES_IN_SUM) {
      std::byte* sum = totals(pieces_ + level) + first * plan_.bytes;
      if (piece % IB_PIECES_IN_SUM == 0) {
        std::memcpy(sum, terms, count * plan_.bytes);
      } else {
        plan_.loops.add(sum, terms, count);
      }
      if ((piece + 1) % IB_PIECES_IN_SUM != 0 && piece != last) return;
      terms = sum;
    }
  }

 private:
  const ProductPlan& plan_;
  int64_t bytes_;
  int64_t pieces_;
  int levels_;
  std::unique_ptr<ScratchVector[]> scratch_;
};

Results results_of(const ProductPlan& plan, const ProductBlock& block, int64_t item) {
  Results results = plan.out;
  results.start += ((block.item + item) * plan.args.rows * plan.args.columns + block.top * results.row +
                    block.left * results.column) *
                   static_cast<int64_t>(item_size(results.type));
  return results;
}

void deliver_block(const ProductPlan& plan, const ProductBlock& block, const std::byte* totals) {
  // Several items are whole, so unless they are transposed they are one long row.
  if (block.items > 1 && plan.out.column == 1) {
    return plan.loops.deliver(results_of(plan, block, 0), totals, 1, block.items * block.rows * block.columns);
  }
  for (int64_t item = 0; item < block.items; ++item, totals += block.rows * block.columns * plan.bytes) {
    plan.loops.deliver(results_of(plan, block, item), totals, block.rows, block.columns);
  }
}

void share_blocks(const ProductPlan& plan) {
  const ProductBlocks blocks(plan);
  const auto worker = [&](TaskQueue& queue) {
    BlockMultiplier multiplier(plan);
    if (plan.works_in_place()) {
      for (int64_t task = 0; next_task(queue, task);) {
        const ProductBlock block = blocks[task];
        multiplier.multiply(block, 0, 1,
                            {results_of(plan, block, 0).start, plan.out.row, plan.args.rows * plan.args.columns, 0});
      }
      return;
    }
    const PieceSums sums(plan, plan.block_items * plan.block_rows * plan.block_columns, 1);
    for (int64_t task = 0; next_task(queue, task);) {
      const ProductBlock block = blocks[task];
      for (int64_t piece = 0; piece < plan.pieces; ++piece) {
        if (piece > 0) poll_interrupt();
        multiplier.multiply(block, piece, 1, {sums.totals(0), block.columns, block.rows * block.columns, 0});
        sums.add(0, piece, 0, block.items * block.rows * block.columns);
      }
      deliver_block(plan, block, sums.sums());
    }
  };
  run_tasks(blocks.count(), plan.threads, std::cref(worker), Dealing::in_shares);
}

/// For results too few to keep the threads, or the lanes, busy.
void share_pieces(const ProductPlan& plan) {
  const matrix_words::IbMatrixArgs& args = plan.args;
  const ProductBlocks blocks(plan);
  const int64_t elements = args.items * args.rows * args.columns;
  const PieceSums sums(plan, elements, plan.pieces_at_once);
  for (int64_t first = 0; first < plan.pieces; first += plan.pieces_at_once) {
    const int64_t pieces = std::min(plan.pieces - first, plan.pieces_at_once);
    const auto worker = [&](TaskQueue& queue) {
      BlockMultiplier multiplier(plan);
      for (int64_t task = 0; next_task(queue, task);) {
        const ProductBlock block = blocks[task % blocks.count()];
        const int64_t slot = task / blocks.count() * plan.pieces_in_task;
        const int64_t place = (block.item * args.rows + block.top) * args.columns + block.left;
        multiplier.multiply(block, first + slot, std::min(pieces - slot, plan.pieces_in_task),
                            {sums.totals(slot) + place * plan.bytes, args.columns, args.rows * args.columns, elements});
      }
    };
    run_tasks(ceil_div(pieces, plan.pieces_in_task) * blocks.count(), plan.threads, std::cref(worker),
              Dealing::in_shares);
    parallel_ranges(elements, std::max<int64_t>(256, task_elements / pieces), plan.threads,
                    [&](int64_t from, int64_t end) {
                      for (int64_t slot = 0; slot < pieces; ++slot) sums.add(slot, first + slot, from, end - from);
                    });
  }
  const StandardFloatMode mode;
  deliver_block(plan, {0, args.items, 0, args.rows, 0, args.columns}, sums.sums());
}

}  // namespace
}  // namespace isobit::cpu

void isobit::ProductJob::run(const cpu::Context& context) const {
  if (accumulate != Accumulate::fma) note_emulation("cpu", Accumulate::fma);
  const cpu::ProductPlan plan = cpu::plan_product(*this, context);
  return plan.pieces_at_once > 0 ? cpu::share_pieces(plan) : cpu::share_blocks(plan);
}
