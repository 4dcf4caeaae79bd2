#include "runtime/cpu/block_evaluator.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/cpu/steps.hpp"

namespace isobit::cpu {

int BlockEvaluator::capacity(const Program& program) {
  std::size_t widest = 1;
  for (const Instruction& instruction : program.instructions) widest = std::max(widest, item_size(instruction.dtype));
  return static_cast<int>(sizeof(Block) / widest);
}

BlockEvaluator::BlockEvaluator(const Pass& pass, const Layout& layout, const MapLoops& loops, int longest_run)
    : program_(pass.program) {
  steps_.assign(program_.instructions.size(), {});
  values_.resize(steps_.size());
  readers_.clear();
  for (std::size_t s = 0; s < layout.streams.size(); ++s) {
    readers_.emplace_back(layout, layout.streams[s], pass.buffers[s].get(), *loops.gather);
  }
  for (std::size_t output = program_.outputs.size(); output-- > 0;) {
    steps_[program_.outputs[output]].output = static_cast<int>(output);
  }
  // A result that only awaits its NaNs' bits goes straight to its place, where they are then mended.
  for (const std::uint16_t output : program_.outputs) {
    const Instruction& last = program_.instructions[output];
    if (last.op != Op::canonical || steps_[last.operands[0]].output >= 0) continue;
    steps_[last.operands[0]].output = steps_[output].output;
  }
  blocks_.resize(std::max<std::size_t>(assign_blocks(), blocks_.size()));
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Instruction& instruction = program_.instructions[i];
    if (instruction.op == Op::scalar) {
      values_[i] = &blocks_[steps_[i].block];
      fill_block(&blocks_[steps_[i].block], instruction.dtype, pass.scalars[instruction.operands[0]],
                 std::min<std::int64_t>(longest_run, layout.count(0, layout.rank)));
    } else if (instruction.op == Op::progression) {
      values_[i] = &pass.scalars[instruction.operands[0]];
    } else if (!is_leaf(instruction.op)) {
      steps_[i].loop = loop_of(loops, program_, instruction);
      if (instruction.op == Op::where) fuse_nan_test(i, loops);
    }
  }
}

void BlockEvaluator::fuse_nan_test(std::size_t instruction, const MapLoops& loops) {
  const Instruction& choice = program_.instructions[instruction];
  const std::uint16_t test = choice.operands[0];
  if (program_.instructions[test].op != Op::isnan || program_.instructions[test].operands[0] != choice.operands[2])
    return;
  steps_[instruction].loop = loops.replace_nan[int{choice.dtype == DType::f64}];
  const auto reads_test = [&](const Instruction& other) {
    return std::count(other.operands.begin(), other.operands.begin() + op_info(other.op).arity, test) > 0;
  };
  if (steps_[test].output < 0 && std::ranges::count_if(program_.instructions, reads_test) == 1)
    steps_[test].loop = nullptr;
}

int BlockEvaluator::assign_blocks() {
  // Backwards, a value's block is taken at its last use and is free again before its definition.
  int count = 0;
  std::vector<int>& free_blocks = storage_->free_blocks;
  free_blocks.clear();
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const bool lasts = program_.instructions[i].op == Op::scalar || steps_[i].output >= 0;
    steps_[i].block = lasts ? count++ : -1;
  }
  for (std::size_t i = steps_.size(); i-- > 0;) {
    const Instruction& instruction = program_.instructions[i];
    for (int k = 0; k < op_info(instruction.op).arity; ++k) {
      int& block = steps_[instruction.operands[k]].block;
      if (block >= 0) continue;
      if (free_blocks.empty()) free_blocks.push_back(count++);
      block = free_blocks.back();
      free_blocks.pop_back();
    }
    if (instruction.op != Op::scalar && steps_[i].output < 0) free_blocks.push_back(steps_[i].block);
  }
  return count;
}

inline void BlockEvaluator::run_step(std::size_t instruction, std::int64_t first, int count, void* out) {
  const auto& [op, dtype, operands] = program_.instructions[instruction];
  if (const MapLoop loop = steps_[instruction].loop) {
    loop(out, values_[operands[0]], values_[operands[1]], values_[operands[2]], count);
    values_[instruction] = out;
  } else if (is_stream(op)) {
    values_[instruction] = readers_[operands[0]].read(first, count, out);
  }
}

const void* BlockEvaluator::compute(int instruction, std::int64_t first, int count, void* spare) {
  count_elements(count);
  for (int i = 0; i < instruction; ++i) run_step(i, first, count, &blocks_[steps_[i].block]);
  run_step(instruction, first, count, spare);
  return values_[instruction];
}

void BlockEvaluator::compute_outputs(std::int64_t first, int count, std::span<void* const> spares) {
  count_elements(count);
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    run_step(i, first, count, step.output >= 0 && !spares.empty() ? spares[step.output] : &blocks_[step.block]);
  }
}

void BlockEvaluator::run(std::int64_t first, int count, std::span<void* const> destinations) {
  compute_outputs(first, count, destinations);
  for (std::size_t output = 0; output < destinations.size(); ++output) {
    const void* values = values_[program_.outputs[output]];
    if (values != destinations[output]) {
      std::memcpy(destinations[output], values, count * item_size(program_.output_type(output)));
    }
  }
}

const void* BlockEvaluator::upcoming(std::int64_t first) const {
  const void* input = address(first);
  return input != nullptr ? input : last_output();
}

}  // namespace isobit::cpu
