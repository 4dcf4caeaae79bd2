#pragma once

#include <span>
#include <vector>

#include "base/interrupt.hpp"
#include "base/recycled.hpp"
#include "runtime/cpu/loops.hpp"
#include "runtime/cpu/stream_reader.hpp"
#include "runtime/pass.hpp"

namespace isobit::cpu {

/// Interprets a program a block at a time, so that each instruction is one vectorised loop. One per thread.
class BlockEvaluator {
 public:
  /// `layout` is the pass's own, or that with its axes in another order.
  BlockEvaluator(const Pass& pass, const Layout& layout, const MapLoops& loops, int longest_run = block_size);

  /// The most that `longest_run` may be: a block holds more elements of narrow types.
  static int capacity(const Program& program);

  /// Computes up to `longest_run` elements, from `first` in row-major order. With `destinations`, each output is also
  /// left there.
  void run(std::int64_t first, int count, std::span<void* const> destinations = {});
  /// The same, but outputs that need no computing stay where they are.
  void compute_outputs(std::int64_t first, int count, std::span<void* const> spares);
  /// The same as far as one instruction, whose values it returns: in place if they lie side by side, else in `spare`.
  const void* compute(int instruction, std::int64_t first, int count, void* spare);
  /// The instruction's values from `first` on that need no computing.
  [[nodiscard]] StreamReader::Stretch stretch(int instruction, std::int64_t first) const {
    const Instruction& source = program_.instructions[instruction];
    return source.op == Op::load ? readers_[source.operands[0]].stretch(first) : StreamReader::Stretch{};
  }

  /// Memory that a run from `first` will read, for prefetching. Null unless the first input has neighbouring elements.
  [[nodiscard]] const void* address(std::int64_t first) const {
    return readers_.empty() ? nullptr : readers_.front().stretch(first).values;
  }
  /// That, or else the last output.
  [[nodiscard]] const void* upcoming(std::int64_t first) const;
  /// Asks for what a run will read of the dense inputs.
  void prefetch(std::int64_t first, int count) const {
    for (const StreamReader& reader : readers_) reader.prefetch(first, count);
  }

  /// For elements that were read in place. One task may be long, so it too must notice an interrupt.
  void count_elements(std::int64_t count) {
    until_poll_ -= count;
    if (until_poll_ > 0) return;
    until_poll_ = poll_interval;
    poll_interrupt();
  }

  /// The values of the last run. A reducer with one input ignores the second.
  [[nodiscard]] const void* first_output() const { return values_[program_.outputs.front()]; }
  [[nodiscard]] const void* last_output() const { return values_[program_.outputs.back()]; }

 private:
  struct alignas(64) Block {
    std::byte bytes[block_size * 8];
  };
  struct Step {
    MapLoop loop = nullptr;
    int block = 0;
    /// The first output that this instruction is or is about to become, or -1.
    int output = -1;
  };

  /// Gives each instruction a block, reusing those whose values are dead. Returns how many are needed.
  int assign_blocks();
  /// Gives `where(isnan(x), y, x)` one loop in place of two.
  void fuse_nan_test(std::size_t instruction, const MapLoops& loops);
  void run_step(std::size_t instruction, std::int64_t first, int count, void* out);

  struct Storage {
    std::vector<StreamReader> readers;
    std::vector<Step> steps;
    std::vector<const void*> values;
    std::vector<Block> blocks;
    std::vector<int> free_blocks;
  };

  static constexpr std::int64_t poll_interval = 1 << 18;

  std::int64_t until_poll_ = poll_interval;
  const Program& program_;
  Recycled<Storage> storage_;
  std::vector<StreamReader>& readers_ = storage_->readers;
  std::vector<Step>& steps_ = storage_->steps;
  std::vector<const void*>& values_ = storage_->values;
  std::vector<Block>& blocks_ = storage_->blocks;
};

}  // namespace isobit::cpu
