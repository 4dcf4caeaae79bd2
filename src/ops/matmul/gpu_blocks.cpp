// Launches kernels/multiply_blocks.cl.

#include <algorithm>

#include "base/dtype_traits.hpp"
#include "ops/matmul/gpu.hpp"

namespace isobit::gpu {
namespace {

/// Returns whether the GPU copies its slabs by itself.
bool define_side(ProductKernel& kernel, const Pipeline& pipeline, const Product& product, const Tiling& tiling,
                 const Side& side, int lanes) {
  const int held = held_bytes(product.job, tiling.multiplier);
  const bool along_k = side.lies_along_k();
  const int chunk = pipeline.tuning().vector == 1
                        ? 1
                        : side.widest_chunk(std::min(16 / held, along_k ? tiling.block.k : lanes), held);
  // A turn too short for a vector along k has the slab transposed on its way.
  const bool transposes = tiling.multiplier == Multiplier::threads && tiling.part.k * held < 16;
  const bool held_along_k = along_k && !transposes;
  const bool is_async = copies_by_itself(pipeline.traits(), product.job, tiling.multiplier) && chunk * held >= 4 &&
                        (held_along_k == along_k || chunk == 1);
  // Padding's product is -0, the one value that changes no chain's total.
  const bool is_negative = side.name == "a" && is_float(side.dtype) && !product.is_update;
  kernel.define("IB_LANES_", lanes, side.name);
  kernel.define("IB_ALONG_K_", int{along_k}, side.name);
  kernel.define("IB_HELD_ALONG_K_", int{held_along_k}, side.name);
  kernel.define("IB_CHUNK_", chunk, side.name);
  kernel.define("IB_ASYNC_", int{is_async}, side.name);
  kernel.define("IB_ZERO_", !is_negative ? "0" : is_half(side.dtype) ? "0x8000" : "-0.0f", side.name);
  if (tiling.multiplier != Multiplier::warps) {
    const int part = side.name == "a" ? tiling.part.m : tiling.part.n;
    kernel.define("IB_RUN_", held_along_k ? 1 : std::min(16 / held, part), side.name);
  }
  kernel.include("ops/matmul/kernels/feed.h", side.name);
  return is_async;
}

}  // namespace

bool copies_by_itself(const Traits& traits, const ProductJob& job, Multiplier multiplier) {
  const bool widens = multiplier != Multiplier::warps && (is_half(job.a_type) || is_half(job.b_type));
  return traits.info.is_gpu && traits.nvidia_architecture >= 80 && !widens;
}

void add_blocks(Pipeline& pipeline, const Product& product, const Tiling& tiling, const Portion& portion) {
  const ProductJob& job = product.job;
  ProductKernel kernel(pipeline, product, portion, &tiling, tiling.threads, tiling.resident);
  const auto [a, b] = sides_of(product);
  const bool a_is_async = define_side(kernel, pipeline, product, tiling, a, tiling.block.m);
  const bool b_is_async = define_side(kernel, pipeline, product, tiling, b, tiling.block.n);
  const int stages = a_is_async || b_is_async ? tiling.stages : 2;

  const std::int64_t ring_bytes = stages * stage_bytes(job, tiling);
  const std::int64_t row_bytes = tiling.block.n * static_cast<std::int64_t>(item_size(kernel.result_type())) + 16;
  const auto result_rows = floor_power_of_two(std::min<std::int64_t>(ring_bytes / row_bytes, tiling.block.m));
  kernel.define("IB_LOCAL_BYTES", ring_bytes);
  kernel.define("IB_RESULT_ROWS", result_rows);
  kernel.define("IB_STAGES", stages);
  kernel.define("IB_BLOCK_K", tiling.block.k);
  kernel.define("IB_PART_M", tiling.part.m);
  kernel.define("IB_PART_N", tiling.part.n);
  kernel.define("IB_TURN_STEPS", tiling.part.k);
  kernel.define("IB_PADDING", padding_of(job, tiling.multiplier));
  kernel.define("IB_HELD", dialect_name(tiling.multiplier == Multiplier::warps ? job.a_type : job.dtype));
  double step_effort = pipeline.budget().weight(job.dtype) * tiling.block.m * tiling.block.n;
  if (tiling.multiplier == Multiplier::warps) {
    kernel.include("ops/matmul/kernels/multiply_by_warps.h");
    if (is_half(job.a_type)) step_effort /= 8;
  } else {
    const bool emulates = tiling.multiplier == Multiplier::rule;
    kernel.define("IB_RUN", 16 / held_bytes(job, tiling.multiplier));
    kernel.include("ops/matmul/kernels/thread_tile.h");
    kernel.include(emulates ? "ops/matmul/kernels/multiply_by_rule.h" : "ops/matmul/kernels/multiply_by_threads.h");
    if (emulates) step_effort *= 10;
  }
  kernel.include("ops/matmul/kernels/multiply_blocks.cl");
  const KernelCost cost =
      portion_cost(pipeline, product, portion, step_effort + 8.0 * (tiling.block.m + tiling.block.n));
  kernel.launch({.x = pipeline.looping_groups(cost.tiles), .local_bytes = static_cast<int>(ring_bytes)},
                operands_of(product), cost);
}

}  // namespace isobit::gpu
