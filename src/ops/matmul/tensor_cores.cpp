#include "ops/matmul/tensor_cores.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "base/advice.hpp"
#include "base/dtype_traits.hpp"
#include "base/float_mode.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "ops/matmul/gpu.hpp"

namespace isobit::gpu {
namespace {

constexpr int order = TensorCoreTrial::order;

/// Full significands of either sign and many sizes, so that every step rounds. By `scale`, the first lanes have
/// subnormal operands, then subnormal totals, and then totals that overflow at some step or just fail to.
Array trial_operand(DType dtype, bool is_left) {
  const StandardFloatMode mode;
  const int limit = dtype == DType::f64 ? 1023 : dtype == DType::bf16 ? 127 : 15;
  const std::array<int, 3> scale =
      is_left ? std::array{-limit - 1, -limit / 2 - 3, limit} : std::array{limit / 2, -limit / 2 - 3, 1};
  // The standard fixes this generator's values.
  std::mt19937_64 words(is_left ? 1 : 2);
  std::vector<double> values(std::size_t{order} * order);
  for (std::size_t at = 0; at < values.size(); ++at) {
    const std::size_t lane = is_left ? at / order : at % order;
    const int exponent = lane < scale.size() ? scale.at(lane) : -static_cast<int>(words() % (lane / 4 + 1));
    values[at] = std::ldexp(static_cast<double>(static_cast<std::int64_t>(words())), exponent - 63);
  }
  values[values.size() - 1] = std::numeric_limits<double>::infinity();
  return eval(astype(from_host(values, {order, order}, Device::cpu()), dtype));
}

Array quiet_product(const Array& a, const Array& b, Accumulate accumulate) {
  const NoAdvice quiet;
  return matmul(a, b, accumulate, working_float_type(a.dtype()));
}

std::vector<std::byte> bytes_of(const Array& array) {
  std::vector<std::byte> bytes(byte_count(array.shape(), array.dtype()));
  array.to_bytes(bytes, array.dtype());
  return bytes;
}

struct OnTensorCores : ProductJob {
  Multiplier multiplier = Multiplier::warps;

  void add(Pipeline& pipeline) const {
    const Tiling by_warps{.multiplier = Multiplier::warps,
                          .block = {16, 32, 32},
                          .part = {16, 16, dtype == DType::f64 ? 8 : 32},
                          .threads = 64,
                          .stages = 2};
    constexpr Tiling by_warpgroups{
        .multiplier = Multiplier::warpgroups, .block = {64, 64, 64}, .threads = 256, .stages = 3};
    add_tiled_product(pipeline, product_of(*this), multiplier == Multiplier::warps ? by_warps : by_warpgroups);
  }
};

bool passes_trial(Backend& backend, const ProductJob& like, Multiplier multiplier) {
  const TensorCoreTrial trial(like.a_type, like.accumulate);
  const auto upload = [&](const Array& array) {
    const std::vector<std::byte> bytes = bytes_of(array);
    BufferPtr buffer = backend.pool().allocate(bytes.size());
    backend.upload(*buffer, bytes.size(), [&](std::span<std::byte> all) { std::ranges::copy(bytes, all.begin()); });
    return buffer;
  };
  const std::vector<std::byte> answer = bytes_of(trial.answer);
  constexpr matrix_words::IbMatrices dense{0, order, 1, {}};
  const OnTensorCores job{{.dtype = like.dtype,
                           .a_type = like.a_type,
                           .b_type = like.a_type,
                           .accumulate = like.accumulate,
                           .args = {1, order, order, order, 1, {1}, dense, dense},
                           .a = upload(trial.a),
                           .b = upload(trial.b),
                           .out = backend.pool().allocate(answer.size())},
                          multiplier};
  backend.submit(JobOf(job));
  bool agrees = false;
  backend.download(*job.out, 0, answer.size(),
                   [&](std::span<const std::byte> found) { agrees = std::ranges::equal(found, answer); });
  return agrees;
}

}  // namespace

Accumulate fast_rule(const Traits& traits) {
  const int architecture = traits.nvidia_architecture;
  return architecture >= 90 ? Accumulate::sm90 : architecture >= 80 ? Accumulate::sm80 : Accumulate::fma;
}

TensorCoreTrial::TensorCoreTrial(DType dtype, Accumulate accumulate)
    : a(trial_operand(dtype, true)), b(trial_operand(dtype, false)), answer(quiet_product(a, b, accumulate)) {}

bool tensor_cores_give_our_bits(const Pipeline& pipeline, const ProductJob& job, Multiplier multiplier) {
  const bool is_f16 = job.a_type == DType::f16;
  const std::string_view name = job.a_type == DType::f64          ? "mma f64"
                                : multiplier == Multiplier::warps ? (is_f16 ? "mma f16" : "mma bf16")
                                                                  : (is_f16 ? "wgmma f16" : "wgmma bf16");
  return pipeline.passes_trial(name, [&](Backend& backend) { return passes_trial(backend, job, multiplier); });
}

bool warpgroups_follow(const Pipeline& pipeline, DType half, Accumulate accumulate) {
  ProductJob job;
  job.a_type = half;
  job.accumulate = accumulate;
  return pipeline.traits().has_warpgroups && accumulate == fast_rule(pipeline.traits()) &&
         tensor_cores_give_our_bits(pipeline, job, Multiplier::warps) &&
         tensor_cores_give_our_bits(pipeline, job, Multiplier::warpgroups);
}

}  // namespace isobit::gpu
