#pragma once

#include <span>

#include "ir/layout.hpp"
#include "runtime/backend.hpp"

namespace isobit {

struct MoveAxis {
  std::int64_t length;
  std::int64_t out_stride;
  std::int64_t in_stride;
  std::int64_t index_stride;
};

/// A copy of one strided region to another. Indices may choose each element's place along one more axis of the input. A
/// negative index counts from the end.
struct Move {
  MemoryHandle out = nullptr;
  MemoryHandle in = nullptr;
  MemoryHandle index = nullptr;
  /// An i64 that holds 0, and is set if an index is out of range. Indices that are known to be in range need none.
  MemoryHandle fault = nullptr;
  std::int64_t element_bytes = 0;
  std::int64_t out_offset = 0;
  std::int64_t in_offset = 0;
  std::int64_t index_offset = 0;
  /// Of the axis that the indices choose along.
  std::int64_t chosen_length = 0;
  std::int64_t chosen_stride = 0;
  /// The fastest first.
  InlineVector<MoveAxis, max_axes> axes = {};

  /// Sets the axes and offsets from streams of the output, the input and the indices.
  void place(Layout layout);
  [[nodiscard]] std::int64_t count() const;
};

/// Moves to regions of one buffer that do not overlap. One with indices comes alone.
struct MoveJob {
  std::span<const Move> moves;

  [[nodiscard]] Work work() const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
};

}  // namespace isobit
