// Takes a block of rows through all the stages while it is in the cache. Each stage is an ordinary job.

#include <algorithm>

#include "base/thread_pool.hpp"
#include "core/map_job.hpp"
#include "ops/reduce/job.hpp"
#include "ops/rows/job.hpp"
#include "runtime/cpu/context.hpp"

namespace isobit::cpu {
namespace {

using std::int64_t;

/// Values of at least this cost are stored, if a later stage needs them too.
constexpr int cost_worth_holding = 10;

/// Some places along one kept axis, and one along each that is slower.
class RowBlocks {
 public:
  RowBlocks(const Layout& layout, int threads) : layout_(layout) {
    const int64_t elements = std::clamp(layout.count(0, layout.rank) / threads, task_elements / 8, task_elements);
    while (axis_ + 1 < layout.kept_rank && layout.count(axis_ + 1, layout.rank) > elements) ++axis_;
    const int64_t extent = layout.extents[axis_];
    along_ = ceil_div(extent, std::max<int64_t>(elements / layout.count(axis_ + 1, layout.rank), 1));
    places_ = ceil_div(extent, along_);
    along_ = ceil_div(extent, places_);
  }

  [[nodiscard]] int64_t count() const { return layout_.count(0, axis_) * along_; }
  [[nodiscard]] int64_t most_rows() const { return places_ * layout_.count(axis_ + 1, layout_.kept_rank); }

  /// Also gives the number of its first row.
  [[nodiscard]] std::pair<Layout, int64_t> operator[](int64_t number) const {
    Layout block = layout_;
    int64_t first_row = 0;
    for (int axis = axis_; axis >= 0; --axis) {
      const int64_t count = axis == axis_ ? along_ : layout_.extents[axis];
      const int64_t step = axis == axis_ ? places_ : 1;
      const int64_t start = number % count * step;
      number /= count;
      block.extents[axis] = std::min(step, layout_.extents[axis] - start);
      for (Stream& stream : block.streams) stream.offset += start * stream.strides[axis];
      first_row += start * layout_.count(axis + 1, layout_.kept_rank);
    }
    return {block, first_row};
  }

 private:
  const Layout& layout_;
  int axis_ = 0;
  int64_t places_ = 1;
  int64_t along_ = 1;
};

/// Memory that outlives the jobs that get it.
BufferPtr lent(const Buffer& buffer) { return {BufferPtr(), const_cast<Buffer*>(&buffer)}; }

/// One thread's way through its blocks.
class RowWorker {
 public:
  RowWorker(const RowsJob& job, const Context& context, int64_t most_rows)
      : job_(job), program_(job.pass.program), context_(context), most_rows_(most_rows) {
    context_.tuning.threads = 1;
    for (std::size_t k = 0; k < job.stages.size() && !held_; ++k) {
      if (job.stages[k].reducer && is_worth_holding(value_of(k))) held_ = value_of(k);
    }
    const int64_t elements = held_ ? most_rows * job.pass.layout.reduced_count() : 0;
    scratch_ = context.pool.allocate(8 * (std::ssize(job.stages) * most_rows + elements));
    held_values_.handle = static_cast<int64_t*>(scratch_->handle) + std::ssize(job.stages) * most_rows;
  }

  void take(const Layout& block, int64_t first_row) {
    known_.reset();
    for (std::size_t k = 0; k < job_.stages.size(); ++k) {
      const RowStage& stage = job_.stages[k];
      outcomes_[k].handle = stage.out ? place_in(*stage.out, first_row, k)
                                      : static_cast<int64_t*>(scratch_->handle) + static_cast<int64_t>(k) * most_rows_;
      if (!stage.reducer) {
        map(part_for(program_.outputs[k], block, first_row), block.kept_rank, outcomes_[k]);
        continue;
      }
      if (held_ == value_of(k) && !known_[value_of(k)]) {
        map(part_for(value_of(k), block, first_row), block.rank, held_values_);
        known_[value_of(k)] = true;
      }
      Pass pass = part_for(value_of(k), block, first_row);
      rearrange(pass.layout, given_order(block.rank), block.kept_rank, true);
      ReduceJob{pass, {.reducer = *stage.reducer, .counts = nullptr}, outcomes_[k]}.run(context_);
    }
    if (!job_.result) return;
    const Buffer out{place_in(*job_.result, first_row * block.reduced_count(), job_.stages.size()), 0};
    map(part_for(program_.outputs.back(), block, first_row), block.rank, out);
  }

 private:
  /// Reducers need no canonical NaN.
  [[nodiscard]] std::size_t value_of(std::size_t stage) const {
    const Instruction& last = program_.instructions[program_.outputs[stage]];
    return last.op == Op::canonical ? last.operands[0] : program_.outputs[stage];
  }

  [[nodiscard]] bool is_worth_holding(std::size_t value) const {
    if (!job_.result || !needed_for(program_, program_.outputs.back())[value]) return false;
    const Instructions needed = needed_for(program_, value);
    int cost = 0;
    for (std::size_t k = 0; k <= value; ++k) cost += needed[k] ? op_info(program_.instructions[k].op).cost : 0;
    return cost >= cost_worth_holding;
  }

  [[nodiscard]] void* place_in(const Buffer& buffer, int64_t element, std::size_t output) const {
    return static_cast<std::byte*>(buffer.handle) + element * item_size(program_.output_type(output));
  }

  /// Stores a pass over the first axes of its layout.
  void map(Pass pass, int axes, const Buffer& out) const {
    rearrange(pass.layout, given_order(axes), axes, false);
    const BufferPtr output = lent(out);
    MapJob{pass, {&output, 1}}.run(context_);
  }

  /// The pass that computes one value of the program, and loads what the earlier stages have left.
  [[nodiscard]] Pass part_for(std::size_t value, const Layout& block, int64_t first_row) const {
    Pass part{.program = {},
              .layout = {.rank = block.rank, .kept_rank = block.kept_rank, .extents = block.extents, .streams = {}},
              .buffers = {},
              .scalars = job_.pass.scalars};
    const Instructions needed = needed_for(program_, value, known_);
    std::array<std::uint16_t, Instructions().size()> places;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t k = 0; k <= value; ++k) {
      if (!needed[k]) continue;
      Instruction instruction = program_.instructions[k];
      const auto read = [&](Op op, Stream stream, BufferPtr buffer) {
        instruction = {op, instruction.dtype, {static_cast<std::uint16_t>(part.buffers.size())}};
        stream.item_bytes = op == Op::load ? static_cast<int>(item_size(instruction.dtype)) : 0;
        part.layout.streams.push_back(stream);
        part.buffers.push_back(std::move(buffer));
      };
      if (known_[k]) {
        Stream dense;
        for (int axis = 0; axis < block.rank; ++axis) dense.strides[axis] = block.count(axis + 1, block.rank);
        read(Op::load, dense, lent(held_values_));
      } else if (is_stream(instruction.op)) {
        const int number = instruction.operands[0];
        const auto* stage = std::ranges::find(job_.stages, std::optional(number), &RowStage::stream);
        Stream stream = block.streams[number];
        if (stage == job_.stages.end()) {
          read(instruction.op, stream, job_.pass.buffers[number] ? lent(*job_.pass.buffers[number]) : nullptr);
        } else {
          stream.offset -= first_row;
          read(Op::load, stream, lent(outcomes_[stage - job_.stages.begin()]));
        }
      }
      for (int o = 0; o < op_info(instruction.op).arity; ++o) instruction.operands[o] = places[instruction.operands[o]];
      places[k] = static_cast<std::uint16_t>(part.program.instructions.size());
      part.program.instructions.push_back(instruction);
    }
    part.program.outputs.push_back(places[value]);
    return part;
  }

  const RowsJob& job_;
  const Program& program_;
  Context context_;
  int64_t most_rows_;
  std::optional<std::size_t> held_;
  Instructions known_;
  BufferPtr scratch_;
  Buffer held_values_{};
  std::array<Buffer, max_row_stages> outcomes_{};
};

}  // namespace
}  // namespace isobit::cpu

void isobit::RowsJob::run(const cpu::Context& context) const {
  const cpu::RowBlocks blocks(pass.layout, context.tuning.threads);
  const auto work = [&](TaskQueue& queue) {
    cpu::RowWorker worker(*this, context, blocks.most_rows());
    for (std::int64_t task = 0; next_task(queue, task);) {
      const auto [block, first_row] = blocks[task];
      worker.take(block, first_row);
    }
  };
  run_tasks(blocks.count(), context.tuning.threads, std::cref(work), Dealing::in_shares);
}
