#pragma once

#include "isobit/array.hpp"
#include "ops/matmul/tilings.hpp"

namespace isobit::gpu {

/// The rule that a device's tensor cores are known to have, or else `fma`.
Accumulate fast_rule(const Traits& traits);

/// Square matrices on the CPU, whose product's bits show in which order and with which roundings its terms were added.
struct TensorCoreTrial {
  static constexpr int order = 64;

  /// For f64 or a half type.
  TensorCoreTrial(DType dtype, Accumulate accumulate);

  Array a;
  Array b;
  /// In the type of the totals.
  Array answer;
};

/// NVIDIA does not say how tensor cores add, so each queue tries each instruction before its first use. That waits for
/// the queue.
bool tensor_cores_give_our_bits(const Pipeline& pipeline, const ProductJob& job, Multiplier multiplier);
/// Whether the device has warpgroups, and both they and its warps follow the rule for that half type.
bool warpgroups_follow(const Pipeline& pipeline, DType half, Accumulate accumulate);

}  // namespace isobit::gpu
