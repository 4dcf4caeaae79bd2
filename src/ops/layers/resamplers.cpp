#include "ops/layers/resamplers.hpp"

#include "core/evaluate.hpp"
#include "core/item_kernel.hpp"
#include "ops/index/copy.hpp"

namespace isobit {

namespace items {
#include "ops/layers/kernels/weigh_taps.h"
}  // namespace items
IB_ITEM_KERNEL(weigh_taps, IbWeighArgs, "ops/layers")

Array layers::weigh_taps(const Array& x, std::size_t axis, const Array& indices, const Array& weights) {
  const DType dtype = weights.dtype();
  Shape shape = x.shape();
  shape[axis] = indices.shape().back();
  const std::int64_t size = element_count(shape);
  if (size == 0) return make_constant(x.device(), dtype, shape, 0);
  const Lines lines(x.shape(), axis);
  const DenseData data = dense_data(astype(x, dtype));
  const std::int64_t taps = indices.shape()[0];
  const std::int64_t samples = indices.size() / taps / shape[axis];
  const std::int64_t planes = lines.outer / samples;
  const BufferPtr result = allocate_for(x.device(), shape, dtype);
  items::weigh_taps(x.device(),
                    {.dtype = dtype,
                     .count = size / planes * ceil_div(planes, IB_PLANES),
                     .cost = IB_PLANES * taps,
                     .buffers = {result, data.buffer, dense_buffer(indices), dense_buffer(weights)},
                     .bytes = static_cast<double>((size + x.size()) * item_size(dtype))},
                    {data.offset, samples, planes, lines.length, shape[axis], lines.inner, taps});
  return make_dense(x.device(), dtype, shape, result);
}

}  // namespace isobit
