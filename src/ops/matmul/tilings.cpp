#include "ops/matmul/tilings.hpp"

#include <algorithm>
#include <array>

#include "base/dtype_traits.hpp"
#include "ops/matmul/estimate.hpp"
#include "ops/matmul/gpu.hpp"
#include "ops/matmul/tensor_cores.hpp"

namespace isobit::gpu {
namespace {

using enum Multiplier;
using std::int64_t;

#include "ops/matmul/tilings.inc"

/// For groups too small for any other.
constexpr Tiling lone_thread{.block = {4, 4, 16}, .part = {4, 4, 4}, .threads = 1, .stages = 2};

bool has_rule(const Traits& traits, Accumulate rule) { return rule != Accumulate::fma && rule == fast_rule(traits); }

class Chooser {
 public:
  Chooser(const Pipeline& pipeline, const Product& product)
      : pipeline_(pipeline), product_(product), job_(product.job) {}

  Tilings suitable(unsigned refused) && {
    const Traits& traits = pipeline_.traits();
    const auto allows = [&](Multiplier multiplier) { return (refused >> static_cast<int>(multiplier) & 1) == 0; };
    if (job_.windows) {
      consider(half_warpgroups);
    } else if (job_.accumulate == Accumulate::fma) {
      consider(item_size(job_.dtype) == 8 ? std::span<const Tiling>(wide_chains) : chains);
      if (job_.dtype == DType::f64 && traits.nvidia_architecture == 90 && allows(warps)) consider(f64_warps);
    } else if (has_rule(traits, job_.accumulate) && allows(warps)) {
      consider(half_warps);
      if (traits.has_warpgroups && allows(warpgroups) && can_align(pipeline_, product_)) consider(half_warpgroups);
    }
    if (job_.accumulate != Accumulate::fma && found_.empty()) consider(emulations);
    if (found_.empty()) {
      Tiling lone = lone_thread;
      lone.multiplier = job_.accumulate == Accumulate::fma ? threads : rule;
      found_.push_back(lone);
    }
    return found_;
  }

 private:
  void consider(std::span<const Tiling> tilings) {
    for (Tiling tiling : tilings) {
      if (tiling.threads > pipeline_.group_size(1024)) continue;
      if (tiling.multiplier == warpgroups) {
        consider_warpgroups(tiling);
      } else if (fit_blocks(tiling)) {
        found_.push_back(tiling);
      }
    }
  }

  [[nodiscard]] bool fit_blocks(Tiling& tiling) const {
    const Traits& traits = pipeline_.traits();
    // Each tiling is one more kernel to compile, and PoCL is several times slower with more totals to a thread.
    if (!traits.info.is_gpu && tiling.multiplier != warps && pipeline_.tuning().tiling == 0) {
      if (tiling.part.m != 4 || tiling.part.n != 4 || tiling.block.m != 32) return false;
      if (tiling.multiplier == threads) tiling.part.k = 1;
    }
    // Other makers' threads have fewer registers.
    if (traits.nvidia_architecture == 0 && tiling.part.m * tiling.part.n > 64) return false;
    if (!copies_by_itself(traits, job_, tiling.multiplier)) tiling.stages = 2;
    const int64_t room = std::max<int64_t>(pipeline_.local_bytes(), static_cast<int64_t>(traits.large_local_bytes));
    const int shortest = tiling.multiplier == threads ? 4 : held_bytes(job_, tiling.multiplier) == 2 ? 32 : 16;
    while (tiling.stages * stage_bytes(job_, tiling) > room) {
      if (tiling.stages == 2 && tiling.block.k <= shortest) return false;
      if (tiling.stages > 3 || tiling.block.k <= shortest) {
        --tiling.stages;
      } else {
        tiling.block.k /= 2;
      }
    }
    tiling.part.k = std::min(tiling.part.k, tiling.block.k);
    if (job_.listing && is_half(job_.b_type)) {
      // Each listed half waits in a register, beside its place.
      const int registers = 96 * tiling.threads + 2 * tiling.block.n * tiling.block.k;
      tiling.resident = std::clamp((1 << 16) / registers, 1, tiling.resident);
    }
    return true;
  }

  void consider_warpgroups(Tiling tiling) {
    const auto room = static_cast<int64_t>(pipeline_.traits().large_local_bytes);
    for (const bool adds_pieces : {false, true}) {
      if (adds_pieces && (product_.pieces() == 1 || product_.pieces() > IB_PIECES_IN_SUM)) continue;
      tiling.adds_pieces = adds_pieces;
      Tiling fitted = tiling;
      // The sums take the registers of a second warpgroup that delivers.
      if (adds_pieces) fitted.threads = 2 * tiling.block.m + 128;
      fitted.stages = static_cast<int>(
          std::min<int64_t>(tiling.stages, (room - bytes_beside_stages(product_, tiling)) / stage_bytes(job_, tiling)));
      if (fitted.stages >= 3) found_.push_back(fitted);
    }
  }

  const Pipeline& pipeline_;
  const Product& product_;
  const ProductJob& job_;
  Tilings found_;
};

Tiling fastest(const Traits& traits, const Product& product, const Tilings& tilings) {
  const Estimator estimator(traits, product);
  InlineVector<double, 32> cycles;
  for (const Tiling& tiling : tilings) cycles.push_back(estimator(tiling).cycles());
  return tilings[std::ranges::min_element(cycles) - cycles.begin()];
}

}  // namespace

int held_bytes(const ProductJob& job, Multiplier multiplier) {
  return static_cast<int>(item_size(multiplier == warps || multiplier == warpgroups ? job.a_type : job.dtype));
}

int padding_of(const ProductJob& job, Multiplier multiplier) {
  // The four steps that a warp reads at once for an f64 instruction then start in different banks.
  return multiplier == warps && job.dtype == DType::f64 ? 4 : 16 / held_bytes(job, multiplier);
}

int64_t stage_bytes(const ProductJob& job, const Tiling& tiling) {
  const auto [m, n, k] = tiling.block;
  const int padding = tiling.multiplier == warpgroups ? 0 : padding_of(job, tiling.multiplier);
  const int64_t elements = (m + n) * k + padding * (std::max(m, k) + std::max(n, k));
  return elements * held_bytes(job, tiling.multiplier) * (tiling.multiplier == rule ? 2 : 1);
}

int64_t bytes_beside_stages(const Product& product, const Tiling& tiling) {
  constexpr int64_t barriers = 256;
  const bool stores_pieces = product.pieces() > 1 && !tiling.adds_pieces;
  const auto result_bytes = static_cast<int64_t>(item_size(stores_pieces ? DType::f32 : product.job.result_type));
  return result_bytes * tiling.block.m * (tiling.block.n + 8) + barriers;
}

Tilings suitable_tilings(const Pipeline& pipeline, const Product& product, unsigned refused) {
  return Chooser(pipeline, product).suitable(refused);
}

Tiling choose_tiling(const Pipeline& pipeline, const Product& product) {
  for (unsigned refused = 0;;) {
    const Tilings all = suitable_tilings(pipeline, product, refused);
    const int forced = pipeline.tuning().tiling;
    const Tiling tiling = forced > 0 ? all[(forced - 1) % all.size()] : fastest(pipeline.traits(), product, all);
    if (tiling.multiplier == threads || tiling.multiplier == rule) return tiling;
    if (tensor_cores_give_our_bits(pipeline, product.job, tiling.multiplier)) return tiling;
    refused |= 1U << static_cast<int>(tiling.multiplier);
  }
}

}  // namespace isobit::gpu
