#pragma once

#include "base/shape.hpp"
#include "runtime/backend.hpp"

namespace isobit {

/// Counts the bytes that are not 0 in each tile of a mask, or lists their positions.
struct MarksJob {
  /// As in kernels/marks.cl.
  static constexpr std::int64_t tile = 4096;

  const Buffer& mask;
  std::int64_t length;
  /// Gets an i64 count for each tile. For a list, it has their running sums.
  const Buffer& ends;
  const Buffer* positions = nullptr;
  std::int64_t listed = 0;

  [[nodiscard]] std::int64_t tiles() const { return ceil_div(length, tile); }
  [[nodiscard]] Work work() const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
};

}  // namespace isobit
