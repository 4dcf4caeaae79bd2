#include "ops/matmul/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "base/dtype_traits.hpp"
#include "core/deferred.hpp"
#include "ops/matmul/gpu.hpp"

namespace isobit::gpu {
namespace {

// Cycles of an H100, fitted together with those of the tilings. Bytes are those of one multiprocessor.
constexpr double cycles_per_launch = 3900;
constexpr double cycles_per_stored_byte = 0.0875;
constexpr double cycles_per_fetched_byte = 0.0145;
constexpr double cycles_per_rewritten_byte = 0.23;
constexpr double cycles_per_unaligned_result = 0.28;
/// For one warp, and each unit of a fused program's cost.
constexpr double cycles_per_fused_result = 0.3;

double overlapped(double a, double b, double c) {
  const auto fourth_power = [](double x) { return x * x * (x * x); };
  return std::sqrt(std::sqrt(fourth_power(a) + fourth_power(b) + fourth_power(c)));
}

bool is_unaligned(const Side& side) {
  const int bytes = static_cast<int>(item_size(side.dtype));
  return side.widest_chunk(16 / bytes, bytes) * bytes < 16;
}

}  // namespace

double Estimate::cycles() const { return overlapped(latency, throughput, traffic) + passes; }

Estimator::Estimator(const Traits& traits, const Product& product)
    : product_(product),
      processors_(std::max(traits.info.compute_units, 2)),
      a_is_unaligned_(is_unaligned(sides_of(product)[0])),
      b_is_unaligned_(is_unaligned(sides_of(product)[1])) {
  stored_ = product.job.bytes() / as_double(processors_);
  if (traits.has_warpgroups && is_half(product.job.a_type)) copied_ = bytes_to_align(product) / as_double(processors_);
  if (product.job.epilogue != nullptr) epilogue_cost_ = product.job.epilogue->pass.program.cost();
}

Estimate Estimator::operator()(const Tiling& tiling) const {
  const matrix_words::IbMatrixArgs& args = product_.given.args;
  const auto [m, n, k] = tiling.block;
  const Cycles& cycles = tiling.cycles;
  const bool by_warpgroups = tiling.multiplier == Multiplier::warpgroups;
  const std::int64_t pieces = tiling.adds_pieces ? 1 : product_.pieces();
  const std::int64_t unwanted =
      product_.given.triangular_rows / m * (product_.given.triangular_rows / n) / 2 * args.items;
  const std::int64_t each =
      ceil_div(std::max<std::int64_t>(product_.tiles(tiling) - unwanted, 1) * pieces, processors_);
  const double units = as_double(each);
  const double turns = as_double(ceil_div(each, tiling.resident));
  const double all_steps = as_double(ceil_div(args.inner, k) * k);
  const double steps = all_steps / as_double(pieces);
  const double most_steps = pieces > 1 ? IB_PIECE_STEPS : all_steps;

  const double rows = as_double(std::min<std::int64_t>(args.rows, m));
  const double columns = as_double(std::min<std::int64_t>(args.columns, n));
  const auto result_bytes = static_cast<int>(item_size(pieces > 1 ? product_.job.dtype : product_.job.result_type));
  const bool delivers_singly = (args.columns | n) % (16 / result_bytes) != 0;
  const double delivery = delivers_singly ? rows * n * cycles_per_unaligned_result : 0;
  const double reading = by_warpgroups ? 0 : cycles.unaligned * ((a_is_unaligned_ ? m : 0) + (b_is_unaligned_ ? n : 0));
  const int delivering_warps = by_warpgroups ? (tiling.threads - 2 * m) / 32 - 1 : 8;
  const double fetched = units * steps * (rows + columns) * static_cast<double>(item_size(product_.job.a_type));

  Estimate estimate{
      .latency =
          (most_steps + (turns - 1) * steps) * (cycles.step_alone + reading) + turns * (cycles.ends_alone + delivery),
      .throughput = units * (steps * (cycles.step_shared + reading) + cycles.ends_shared + delivery),
      .traffic =
          overlapped(stored_ * cycles_per_stored_byte, fetched * cycles_per_fetched_byte,
                     pieces > 1 ? 0 : units * rows * n * epilogue_cost_ * cycles_per_fused_result / delivering_warps),
      .passes = cycles_per_launch};
  const auto rewrite = [&](double bytes) { estimate.passes += cycles_per_launch + bytes * cycles_per_rewritten_byte; };
  if (pieces > 1) {
    rewrite(as_double(pieces * args.items) * as_double(args.rows * args.columns) * result_bytes /
            as_double(processors_));
  }
  if (by_warpgroups && copied_ > 0) rewrite(copied_);
  return estimate;
}

}  // namespace isobit::gpu
