#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/op.hpp"
#include "runtime/cpu/context.hpp"

// The interpreter's inner loops.

namespace isobit::cpu {

/// Elements per call. The values that a program has alive then stay in the first-level cache.
inline constexpr int block_size = 512;

using MapLoop = void (*)(void* out, const void* a, const void* b, const void* c, int count);

inline constexpr std::size_t op_count = static_cast<std::size_t>(Op::cast) + 1
#define IB_OP(...) +1  // NOLINT(bugprone-macro-parentheses)
#include "ir/ops.def"
    ;

using GatherLoop = void (*)(void* out, const void* from, std::int64_t stride, int count);

struct GatherLoops {
  /// For elements of 1, 2, 4 and 8 bytes.
  GatherLoop of[4];
};

struct MapLoops {
  /// By operation and operand type.
  MapLoop op[op_count][all_dtypes.size()];
  /// By source and result type.
  MapLoop cast[all_dtypes.size()][all_dtypes.size()];
  /// `where(isnan(c), b, c)`, by whether the values are f64.
  MapLoop replace_nan[2];
  const GatherLoops* gather;
};
IB_PER_ISA(MapLoops, map_loops);

/// Of one item kernel.
struct ItemLoops {
  using Loop = void (*)(std::int64_t first, std::int64_t end, void* const* buffers, const void* arguments);

  std::size_t buffers;
  /// By type; null for those that the kernel is not built for.
  Loop of[all_dtypes.size()];
};

}  // namespace isobit::cpu
