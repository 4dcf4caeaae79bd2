
#include <algorithm>
#include <mutex>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "runtime/cpu/context.hpp"
#include "table/cpu/groups.hpp"

namespace isobit::cpu {
namespace {

using namespace table_dialect;

/// One thread's work on a scan.
class TileScanner {
 public:
  TileScanner(const TableScan& scan, const TableBlocks& blocks, std::size_t isa)
      : scan_(scan),
        blocks_(blocks),
        loops_(*strip_loops[isa]),
        kept_(scan.filter.empty() ? 0 : scan.columns.size()),
        strips_(scan.columns.size()),
        filter_(scan.filter, scan.constants, isa),
        formula_(scan.formula, scan.constants, isa),
        totals_(scan, static_cast<u64*>(blocks.state->handle), loops_) {
    readers_.reserve(scan.columns.size());
    for (std::size_t c = 0; c < scan.columns.size(); ++c)
      readers_.emplace_back(*blocks.columns[c], scan.columns[c], loops_);
  }

  void scan_tile(i64 block, i64 tile) {
    readers_[0].open(block, 0);
    const IbChunk chunk = readers_[0].chunk();
    const i64 end = std::min<i64>(chunk.rows, (tile + 1) * IB_TILE_ROWS);
    if (tile * IB_TILE_ROWS >= end || totals_.is_full()) return;
    for (TileReader& reader : readers_) reader.open(block, tile);
    for (i64 row = tile * IB_TILE_ROWS; row < end; row += strip_rows) {
      scan_strip(chunk.first_row + row - blocks_.first_output_row,
                 static_cast<int>(std::min<i64>(strip_rows, end - row)));
    }
    for (std::size_t c = 0; c < readers_.size(); ++c) {
      if (!readers_[c].found_damage()) continue;
      fault_ = std::max(fault_, ib_fault_mark(blocks_.numbered_from + block, static_cast<i32>(c)));
    }
  }

  void publish() { totals_.publish(); }

  /// Needs a lock.
  void report() const {
    u64* state = static_cast<u64*>(blocks_.state->handle);
    state[IB_STATE_FAULT] = std::max<u64>(state[IB_STATE_FAULT], fault_);
    state[IB_STATE_FAILURE] = std::max(state[IB_STATE_FAILURE], failure_);
  }

 private:
  struct KeptRows {
    std::array<u64, strip_rows + 8> codes;
    std::array<u8, strip_rows + 8> nulls;
  };

  /// Returns false after a failure, since codes may then be out of range.
  bool run(FormulaRunner& runner, int rows) {
    const u64 failure = runner.run(strips_, rows);
    failure_ = std::max(failure_, failure);
    return failure == 0;
  }

  /// Leaves in `strips_` the rows that pass, as far as the formula reads them, and returns their number.
  int keep_passing(const u8* passes, int rows) {
    const int count = loops_.count_marks(passes, rows);
    if (count == rows || count == 0) return count;
    for (const FormulaStep& step : scan_.formula.steps) {
      if (step.kind == FormulaStep::Kind::code) {
        loops_.keep_codes(kept_[step.word].codes.data(), strips_[step.word].codes, passes, rows);
        strips_[step.word].codes = kept_[step.word].codes.data();
      } else if (step.kind == FormulaStep::Kind::null) {
        loops_.keep_marks(kept_[step.word].nulls.data(), strips_[step.word].nulls, passes, rows);
        strips_[step.word].nulls = kept_[step.word].nulls.data();
      }
    }
    return count;
  }

  void scan_strip(i64 output_row, int rows) {
    for (std::size_t c = 0; c < readers_.size(); ++c) {
      readers_[c].read(rows);
      strips_[c] = {readers_[c].codes(), readers_[c].nulls()};
    }
    if (!run(filter_, rows)) return;
    if (scan_.output == TableScan::Output::passes) {
      std::copy_n(filter_.output<u8>(0), rows, static_cast<u8*>(blocks_.output->handle) + output_row);
      return;
    }
    if (!scan_.filter.empty()) rows = keep_passing(filter_.output<u8>(0), rows);
    if (rows == 0 || !run(formula_, rows)) return;
    if (scan_.output == TableScan::Output::groups) return totals_.add(formula_, rows, readers_);
    std::copy_n(formula_.output<u64>(0), rows, static_cast<u64*>(blocks_.output->handle) + output_row);
  }

  const TableScan& scan_;
  const TableBlocks& blocks_;
  const StripLoops& loops_;
  std::vector<TileReader> readers_;
  std::vector<KeptRows> kept_;
  std::vector<Strip> strips_;
  FormulaRunner filter_;
  FormulaRunner formula_;
  GroupTotals totals_;
  i32 fault_ = 0;
  u64 failure_ = 0;
};

}  // namespace
}  // namespace isobit::cpu

void isobit::TableScanJob::run(const cpu::Context& context) const {
  using namespace cpu;
  const i64 tiles = ceil_div(blocks.most_rows, IB_TILE_ROWS);
  std::mutex report_mutex;
  run_tasks(blocks.count * tiles, context.tuning.threads, [&](TaskQueue& queue) {
    TileScanner scanner(scan, blocks, context.isa);
    for (i64 task = 0; next_task(queue, task);) scanner.scan_tile(blocks.first + task / tiles, task % tiles);
    scanner.publish();
    const std::lock_guard lock(report_mutex);
    scanner.report();
  });
}
