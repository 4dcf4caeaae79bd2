#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/indexing.hpp"
#include "isobit/scan.hpp"
#include "ops/index/marks_job.hpp"

namespace isobit {

Array flatnonzero(const Array& array) {
  const Device& device = array.device();
  const std::int64_t length = array.size();
  if (length == 0) return zeros({0}, DType::i64, device);
  const BufferPtr mask = dense_buffer(astype(array, DType::boolean));
  const std::int64_t tiles = ceil_div(length, MarksJob::tile);
  BufferPtr ends = allocate_for(device, {tiles}, DType::i64);
  device.backend().submit(JobOf(MarksJob{*mask, length, *ends}));
  if (tiles > 1) ends = dense_buffer(cumsum(make_dense(device, DType::i64, {tiles}, ends), 0));

  const auto count =
      make_array(device, DType::i64, {}, {.op = Op::load, .buffer = ends, .offset = tiles - 1}).item<std::int64_t>();
  const BufferPtr positions = allocate_for(device, {count}, DType::i64);
  if (count > 0) device.backend().submit(JobOf(MarksJob{*mask, length, *ends, positions.get(), count}));
  return make_dense(device, DType::i64, {count}, positions);
}

std::vector<Array> nonzero(const Array& array) {
  if (array.ndim() == 0) throw ShapeError("nonzero: the array has no axes");
  std::vector<Array> positions(array.ndim(), flatnonzero(array));
  for (int axis = array.ndim() - 1; axis > 0; --axis) {
    positions[axis - 1] = eval(floor_divide(positions[axis], array.shape()[axis]));
    positions[axis] -= positions[axis - 1] * array.shape()[axis];
  }
  return positions;
}

IB_FUNCTIONS(nonzero, "rearranging") {
  rows.add(flatnonzero, "flatnonzero(a, /)",
           "The positions of the non-zero elements in the flattened array. Waits for the device, to count them.",
           "bool: mask");
  rows.add(nonzero, "nonzero(a, /)", "For each axis, the positions of the non-zero elements, in row-major order.",
           "bool: mask")
      .method();
}

}  // namespace isobit
