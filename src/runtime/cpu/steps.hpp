#pragma once

#include <algorithm>

#include "ir/program.hpp"
#include "runtime/cpu/item_types.hpp"
#include "runtime/cpu/loops.hpp"

// What an instruction does to a block.

namespace isobit::cpu {

static_assert(elements_are_words, "blocks, `fill_block` and the readers of streams know four sizes");

inline void fill_block(void* block, DType dtype, std::uint64_t bits, std::int64_t count) {
  with_item_type(static_cast<std::int64_t>(item_size(dtype)),
                 [&]<class T>(T /*zero*/) { std::fill_n(static_cast<T*>(block), count, static_cast<T>(bits)); });
}

/// For one that is no leaf.
inline MapLoop loop_of(const MapLoops& loops, const Program& program, const Instruction& instruction) {
  const auto operand = static_cast<std::size_t>(program.operand_type(instruction));
  return instruction.op == Op::cast ? loops.cast[operand][static_cast<std::size_t>(instruction.dtype)]
                                    : loops.op[static_cast<std::size_t>(instruction.op)][operand];
}

}  // namespace isobit::cpu
