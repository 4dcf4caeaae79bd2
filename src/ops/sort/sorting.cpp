#include "isobit/sorting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/evaluate.hpp"
#include "core/item_kernel.hpp"
#include "core/rows.hpp"
#include "ir/layout.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/indexing.hpp"
#include "isobit/views.hpp"
#include "ops/sort/job.hpp"

namespace isobit {

namespace items {
#include "ops/sort/kernels/order_ties.h"
#include "ops/sort/kernels/search_sorted.h"
}  // namespace items
IB_ITEM_KERNEL(order_ties, IbTiesArgs, "ops/sort")
IB_ITEM_KERNEL(search_sorted, IbSearchArgs, "ops/sort")

KeyBits key_bits(DType dtype) {
  switch (dtype_kind(dtype)) {
    case DTypeKind::floating: return {sign_bit(dtype), infinity_bits(dtype)};
    case DTypeKind::signed_integer: return {sign_bit(dtype)};
    case DTypeKind::unsigned_integer:
    case DTypeKind::boolean: break;
  }
  return {};
}

Work SortJob::work() const {
  const double size = as_double(line_count() * lines.length);
  const double written = as_double(line_count() * count * (gives_positions ? 8 : element_bytes()));
  const bool sorts = pivots == nullptr && count == lines.length;
  return {!sorts            ? (pivots != nullptr ? "partition" : "select")
          : gives_positions ? "argsort"
                            : "sort",
          size * as_double(element_bytes()) + written,
          size * (sorts ? static_cast<double>(std::bit_width(static_cast<std::uint64_t>(lines.length))) : 2)};
}

Array ranked(const Array& array, std::size_t axis, const Ranks& ranks) {
  Shape shape = array.shape();
  shape[axis] = ranks.count;
  const DType dtype = ranks.gives_positions ? DType::i64 : array.dtype();
  const DenseData data = dense_data(array);
  BufferPtr result = allocate_for(array.device(), shape, dtype);
  const SortJob job{ranks, *data.buffer, data.offset, array.dtype(), {array.shape(), axis}, *result};
  array.device().backend().submit(JobOf(job));
  AxisOrder order = given_order(array.ndim());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  Recipe recipe{.op = Op::load, .buffer = std::move(result), .strides = strides_in_order(shape, order)};
  return make_array(array.device(), dtype, std::move(shape), std::move(recipe));
}

Array sort(const Array& array, std::optional<int> axis, bool descending) {
  const AlongAxis input("sort", array, axis);
  // Sorting the reverse and reversing the result keeps equal elements in their order.
  if (const int along = axis.value_or(0); descending) return flip(sort(flip(input.array, along), along), along);
  if (array.size() == 0) return input.array;
  return ranked(input.array, input.axis, {0, input.array.shape()[input.axis]});
}

Array argsort(const Array& array, std::optional<int> axis, bool descending) {
  const AlongAxis input("argsort", array, axis);
  const Shape& shape = input.array.shape();
  if (const int along = axis.value_or(0); descending) {
    return shape[input.axis] - 1 - flip(argsort(flip(input.array, along), along), along);
  }
  if (array.size() == 0) return zeros(shape, DType::i64, array.device());
  return ranked(input.array, input.axis, {.first = 0, .count = shape[input.axis], .gives_positions = true});
}

Array argsort_of_random(const Array& words) {
  const Device& device = words.device();
  const std::int64_t length = words.size();
  if (length < 1 << 13 || length >> 32 != 0) return argsort(words);
  const BufferPtr whole = dense_buffer(words);
  const Array marked = make_dense(device, DType::u64, {length}, whole) >> 32 << 32 |
                       astype(make_positions(device, {length}), DType::u64);
  const BufferPtr sorted = dense_buffer(ranked(marked, 0, {.first = 0, .count = length, .ordered_bytes = 4}));
  const BufferPtr positions = allocate_for(device, {length}, DType::i64);
  items::order_ties(device, {.count = length, .buffers = {positions, sorted, whole}, .bytes = 16 * as_double(length)},
                    {length});
  return make_dense(device, DType::i64, {length}, positions);
}

Array searchsorted(const Array& sorted, const Array& values, Side side) {
  check_same_device("searchsorted", sorted, values);
  if (sorted.ndim() != 1) {
    throw ShapeError(fmt::format("searchsorted: takes a sorted vector, not shape {}", shape_text(sorted.shape())));
  }
  const Device& device = sorted.device();
  const std::int64_t length = sorted.size();
  if (length == 0 || values.size() == 0) return zeros(values.shape(), DType::i64, device);

  const DType dtype = promote_types(sorted.dtype(), values.dtype());
  if (is_float(dtype) && is_integer(sorted.dtype()) && is_integer(values.dtype())) {
    // u64 meets a signed type, and f64 would lose digits. What the vector's kind cannot hold lies beyond one end.
    const bool is_signed = is_signed_integer(sorted.dtype());
    const Array within = searchsorted(sorted, astype(values, is_signed ? DType::i64 : DType::u64), side);
    return where(astype(values, DType::i64) < 0, is_signed ? length : 0, within);
  }

  // Any type that holds the promoted values keeps their order.
  const DType wide = is_float(dtype)       ? working_float_type(dtype)
                     : dtype == DType::u64 ? dtype
                                           : promote_types(dtype, DType::i32);
  const DenseData vector = dense_data(astype(astype(sorted, dtype), wide));
  const DenseData sought = dense_data(astype(astype(values, dtype), wide));
  const BufferPtr places = allocate_for(device, values.shape(), DType::i64);
  const std::int64_t count = ceil_div(values.size(), IB_SOUGHT);
  items::search_sorted(
      device,
      {.dtype = wide,
       .count = count,
       .cost = IB_SOUGHT * static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(length))),
       .buffers = {places, vector.buffer, sought.buffer},
       .bytes = static_cast<double>(values.size() * (item_size(wide) + 8))},
      {.sorted_offset = vector.offset,
       .length = length,
       .values_offset = sought.offset,
       .count = values.size(),
       .items = count,
       .after_equals = side == Side::right ? 1 : 0});
  return make_array(device, DType::i64, values.shape(),
                    {.op = Op::load, .buffer = places, .strides = row_major_strides(values.shape())});
}

constexpr registry::Words words_of(Side /*tag*/) { return {"a side", "left, right"}; }

IB_FUNCTIONS(sorting, "sorting") {
  rows.add(
      sort, "sort(a, /, axis=-1, *, descending=False, stable=True)",
      "Sorts along `axis`, or the flattened array. -0 is below +0, and NaN is above all else. It is always stable.",
      "float32_rows: a; float32_columns: a, 0; float16: halves; int8: bytes; descending: a, descending=True");
  rows.add(argsort, "argsort(a, /, axis=-1, *, descending=False, stable=True)",
           "The int64 positions along `axis` from which `sort` takes its elements.",
           "float32: a; descending: a, descending=True")
      .method();
  const auto search = [](const Array& a, const Array& v, Side side, const std::optional<Array>& sorter) {
    return searchsorted(sorter ? take(a, *sorter, 0) : a, v, side);
  };
  rows.add(search, "searchsorted(a, v, side='left', sorter=None)",
           "The int64 positions at which `v` would keep the ascending vector `a` in order: before equal elements, or "
           "after them. NaN is above all else, -0 equals +0, and integers compare exactly. `sorter` puts `a` in order "
           "first.",
           "float32: sort(a.ravel()), a; int8_right: sort(bytes), bytes, 'right'")
      .method();
}

}  // namespace isobit
