#pragma once

#include <cstdint>

#include "base/shape.hpp"
#include "ops/matmul/job.hpp"
#include "runtime/gpu/pipeline.hpp"

// The ways in which a GPU shares out a product. They change speed alone.

namespace isobit::gpu {

/// What multiplies: each has a file kernels/multiply_by_NAME.
enum class Multiplier : std::uint8_t { threads, rule, warps, warpgroups };

/// Rows of a, columns of b, and steps between them.
struct GemmShape {
  int m = 0;
  int n = 0;
  int k = 0;
};

/// A group's cycles on an H100, which bench/ops/matmul/fit_tilings.py works out.
struct Cycles {
  /// For each step of k: alone on a multiprocessor, and as its share of a busy one.
  double step_alone = 0;
  double step_shared = 0;
  /// To start a block and deliver it, in the same two cases.
  double ends_alone = 0;
  double ends_shared = 0;
  /// For each step of each lane that cannot be read in vectors.
  double unaligned = 0;
};

struct Tiling {
  Multiplier multiplier = Multiplier::threads;
  /// A group's totals, and the slab of k in each stage.
  GemmShape block;
  /// The totals of each thread or warp that multiplies, and the steps that it takes in one turn.
  GemmShape part = {};
  int threads = 0;
  int stages = 0;
  /// Groups on a multiprocessor, which bounds their registers. Given more, the compiler takes them all.
  int resident = 1;
  Cycles cycles = {};
  /// Whether a group adds the pieces of a long k itself.
  bool adds_pieces = false;
};

/// One product, or one update of a factorisation, in a GPU's terms.
struct Product {
  const ProductJob& job;
  matrix_words::IbProductArgs given;
  MemoryHandle a;
  MemoryHandle b;
  MemoryHandle out;
  bool is_update = false;

  [[nodiscard]] std::int64_t pieces() const { return ceil_div(given.args.inner, IB_PIECE_STEPS); }
  [[nodiscard]] std::int64_t tiles(const Tiling& tiling) const {
    return given.args.items * ceil_div(given.args.rows, tiling.block.m) * ceil_div(given.args.columns, tiling.block.n);
  }
};

/// What each element of a slab takes in local memory, and how many pad each of its lines.
int held_bytes(const ProductJob& job, Multiplier multiplier);
int padding_of(const ProductJob& job, Multiplier multiplier);

/// The local memory of one stage, whichever way the operands lie.
std::int64_t stage_bytes(const ProductJob& job, const Tiling& tiling);
/// What a warpgroup kernel takes beside its stages.
std::int64_t bytes_beside_stages(const Product& product, const Tiling& tiling);

using Tilings = InlineVector<Tiling, 32>;

/// The tilings that suit a product, fitted to the device. `refused` has a bit for each multiplier to leave out.
Tilings suitable_tilings(const Pipeline& pipeline, const Product& product, unsigned refused = 0);

/// The tiling that should take the least time. If it is for tensor cores, they have passed their trial.
Tiling choose_tiling(const Pipeline& pipeline, const Product& product);

}  // namespace isobit::gpu
