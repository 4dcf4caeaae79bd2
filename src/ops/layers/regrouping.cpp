#include "ops/layers/regrouping.hpp"

#include "base/dtype_traits.hpp"
#include "core/evaluate.hpp"
#include "core/item_kernel.hpp"
#include "ops/layers/common.hpp"
#include "ops/matmul/job.hpp"

namespace isobit {

namespace items {
#include "ops/layers/kernels/find_reach.h"
#include "ops/layers/kernels/regroup.h"
}  // namespace items
IB_ITEM_KERNEL(find_reach, IbReachArgs, "ops/layers")
IB_ITEM_KERNEL(regroup, IbRegroupArgs, "ops/layers")

namespace layers {
namespace {

/// Most masks leave nothing to do. Counting all keys would make the host wait for work that is not there.
constexpr std::int64_t usual_cost = 16;

matrix_words::IbTensorRule rule_of(DType dtype, Accumulate accumulate) {
  if (!is_half(dtype) || accumulate == Accumulate::fma) return {1, 0, 0, 0};
  ProductJob job;
  job.a_type = dtype;
  job.accumulate = accumulate;
  return job.rule();
}

Array stored_rows(const Array& array) {
  return make_dense(array.device(), array.dtype(), array.shape(), dense_buffer(array));
}

}  // namespace

Regrouping::Regrouping(const Array& weights, const Array& origins, Accumulate accumulate)
    : accumulate_(accumulate),
      origins_(stored_rows(broadcast_to(origins, joined(part_of(weights.shape(), 0, 1), {1})))),
      ends_(make_dense(weights.device(), DType::i64, origins_.shape(),
                       allocate_for(weights.device(), origins_.shape(), DType::i64))) {
  items::find_reach(weights.device(),
                    {.count = ends_.size(),
                     .cost = usual_cost,
                     .buffers = {dense_buffer(ends_), dense_buffer(weights), dense_buffer(origins_)},
                     .bytes = 16 * as_double(ends_.size())},
                    {.element_bytes = static_cast<std::int64_t>(item_size(weights.dtype())),
                     .keys = weights.shape().back(),
                     .steps = rule_of(weights.dtype(), accumulate).steps,
                     .piece = IB_PIECE_STEPS});
}

Array Regrouping::product(const Array& weights, const Array& values) const {
  // Nothing else holds this yet, so it can be mended in place.
  Array totals = stored_rows(matmul(weights, values, accumulate_, working_float_type(weights.dtype())));
  if (totals.size() == 0) return totals;
  const matrix_words::IbTensorRule rule = rule_of(weights.dtype(), accumulate_);
  const std::int64_t lanes = values.shape().back() % IB_MOST_LANES == 0 ? IB_MOST_LANES : 1;
  items::regroup(weights.device(),
                 {.dtype = weights.dtype(),
                  .count = totals.size() / lanes,
                  .cost = usual_cost,
                  .buffers = {dense_buffer(totals), dense_buffer(weights), dense_buffer(values), dense_buffer(origins_),
                              dense_buffer(ends_)},
                  .bytes = 8 * as_double(ends_.size())},
                 {.keys = weights.shape().back(),
                  .width = values.shape().back(),
                  .lanes = lanes,
                  .rows = ends_.size() / element_count(part_of(values.shape(), 0, 2)),
                  .steps = rule.steps,
                  .bits = rule.bits,
                  .lowest = rule.lowest,
                  .least_exponent = rule.least_exponent});
  return totals;
}

}  // namespace layers
}  // namespace isobit
