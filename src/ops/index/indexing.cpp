#include "isobit/indexing.hpp"

#include <fmt/format.h>

#include "core/evaluate.hpp"
#include "core/promotion.hpp"
#include "core/rows.hpp"
#include "isobit/error.hpp"
#include "isobit/sorting.hpp"
#include "ops/index/copy.hpp"
#include "ops/index/index_checks.hpp"
#include "ops/index/put_job.hpp"
#include "ops/index/writing.hpp"

namespace isobit {

Shape selection_shape(std::string_view caller, const AlongAxis& input, const Array& indices) {
  check_same_device(caller, input.array, indices);
  Shape shape = input.array.shape();
  const auto place = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(input.axis));
  shape.insert(place, indices.shape().begin(), indices.shape().end());
  check_shape(caller, shape);
  return shape;
}

Array values_for(std::string_view caller, const Array& array, const Operand& values, const Shape& shape) {
  Array cast = as_held(caller, values, array.dtype(), array.device());
  check_same_device(caller, array, cast);
  // As in NumPy's assignments, leading axes of length 1 do not count.
  while (cast.shape().size() > shape.size() && cast.shape()[0] == 1) cast = slice(cast, {0});
  if (broadcast_shapes(caller, cast.shape(), shape) != shape) {
    throw ShapeError(fmt::format("{}: values of shape {} cannot be broadcast to the selection's shape {}", caller,
                                 shape_text(cast.shape()), shape_text(shape)));
  }
  return cast;
}

void put_into(const Buffer& buffer, const Lines& lines, const Array& places, const Array& source) {
  const Device& device = source.device();
  const DenseData data = dense_data(source);
  const BufferPtr index = dense_buffer(places);
  // A sort takes a pass for each byte.
  const DType key = lines.length <= 1 << 16 ? DType::u16 : lines.length >> 32 == 0 ? DType::u32 : DType::i64;
  const BufferPtr order = device.kind() == DeviceKind::cpu ? nullptr : dense_buffer(argsort(astype(places, key)));
  const PutJob job{.out = buffer,
                   .in = *data.buffer,
                   .index = *index,
                   .order = order.get(),
                   .outer = lines.outer,
                   .args = {.element_bytes = static_cast<std::int64_t>(item_size(source.dtype())),
                            .offset = data.offset,
                            .length = lines.length,
                            .count = places.size(),
                            .width = lines.inner}};
  device.backend().submit(JobOf(job));
}

Array take(const Array& array, const Array& indices, std::optional<int> axis) {
  const AlongAxis input("take", array, axis);
  const Shape shape = selection_shape("take", input, indices);
  if (array.size() > 0 && indices.size() > 0 && recipe_of(*input.array.node()).op == Op::load) {
    if (const auto taken = try_gather(input.array, input.axis, wide_indices("take", indices))) {
      return reshape(*taken, shape);
    }
  }
  const Array resolved = checked_indices("take", indices, input.array.shape()[input.axis]);
  return reshape(gather(input.array, input.axis, resolved), shape);
}

Array put(const Array& array, const Array& indices, const Operand& values, std::optional<int> axis) {
  const AlongAxis input("put", array, axis);
  const Shape shape = selection_shape("put", input, indices);
  const Array source = broadcast_to(values_for("put", array, values, shape), shape);
  const Lines lines(input.array.shape(), input.axis);
  const Array resolved = checked_indices("put", indices, lines.length);
  if (source.size() == 0) return array;

  const BufferPtr result = allocate_for(array.device(), array.shape(), array.dtype());
  copy_into(result, 0, row_major_strides(input.array.shape()), input.array);
  put_into(*result, lines, resolved, source);
  return make_dense(array.device(), array.dtype(), array.shape(), result);
}

Array put_slice(const Array& array, const std::vector<Index>& indices, const Operand& values) {
  const Array region = slice(make_positions(array.device(), array.shape()), indices);
  const Array source = broadcast_to(values_for("put_slice", array, values, region.shape()), region.shape());
  if (source.size() == 0) return array;

  // The copy lies as the array does, and the same slice of its positions tells where the region lies.
  const Array result = make_array(array.device(), array.dtype(), array.shape(), recipe_of(*array.node()));
  store_apart(result);
  const Recipe whole = recipe_of(*result.node());
  const Array positions =
      make_array(array.device(), DType::i64, array.shape(), {.op = Op::position, .strides = whole.strides});
  const Recipe place = recipe_of(*slice(positions, indices).node());
  copy_into(whole.buffer, place.offset, place.strides, source);
  return result;
}

IB_FUNCTIONS(indexing, "rearranging") {
  rows.add(take, "take(a, indices: index, /, axis=None)",
           "The elements at `indices` along `axis`, or of the flattened array. Waits for the device, to check them.",
           "float32: a, i, 1; int8: bytes, i")
      .method();
  rows.add(put, "put(a, indices: index, values: held, /, *, axis=None)",
           "A copy in which what `take` would select is `values`. Of equal indices the last wins. A value that the "
           "type of `a` cannot hold is an error.",
           "rows: a, [5, 0, -1], 1, axis=0");
}

}  // namespace isobit
