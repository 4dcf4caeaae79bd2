#include "core/restride.hpp"
#include "isobit/sharing.hpp"
#include "ops/composed/common.hpp"
#include "ops/index/index_checks.hpp"

namespace isobit {
namespace {

void check_piece_count(std::string_view caller, std::int64_t count) {
  if (count > 1 << 24) throw ValueError(fmt::format("{}: {} pieces are over the limit of 2^24", caller, count));
}

/// `split` and `array_split` take a count or positions.
template <bool MustBeEqual>
std::vector<Array> split_as_in_numpy(const Array& array, const Operand& sections, int axis) {
  const std::optional<std::int64_t> count = registry::count_in("split", sections);
  if (!count) return split(array, wide_indices("split", *sections.array()).to_vector<std::int64_t>(), axis);
  const std::int64_t length = array.shape()[resolve_axis("split", axis, array.shape())];
  if (MustBeEqual && *count > 0 && length % *count != 0) {
    throw ValueError(fmt::format("split: {} does not divide into {} equal pieces; use array_split", length, *count));
  }
  return array_split(array, *count, axis);
}

Array join_each(const std::vector<Array>& arrays, int axis, Array (*prepare)(const Array&)) {
  std::vector<Array> prepared;
  prepared.reserve(arrays.size());
  for (const Array& array : arrays) prepared.push_back(prepare(array));
  return concatenate(prepared, axis);
}

/// Each run of `run` elements `count` times, which makes `axis` so much longer.
Array repeat_runs(std::string_view caller, const Array& array, std::size_t axis, std::int64_t run, std::int64_t count) {
  require_count(caller, count);
  Shape shape = array.shape();
  check_shape(caller, {shape[axis], count});
  shape[axis] *= count;
  check_shape(caller, shape);
  if (count == 1) return array;
  if (element_count(shape) == 0) return zeros(shape, array.dtype(), array.device());
  const std::int64_t runs = array.size() / run;
  return reshape(broadcast_to(reshape(array, {runs, 1, run}), {runs, count, run}), shape);
}

/// For each element of the last two axes, how far it lies above the main diagonal.
Array heights_in(std::string_view caller, const Array& array) {
  if (array.ndim() == 0) throw ShapeError(fmt::format("{}: an array of shape () holds no matrix", caller));
  const Shape& shape = array.shape();
  const std::int64_t rows = shape[shape.size() - std::min<std::size_t>(shape.size(), 2)];
  return make_array(array.device(), DType::i64, {rows, shape.back()},
                    {.op = Op::position, .strides = Strides(std::vector<std::int64_t>{-1, 1})});
}

}  // namespace

Array diagonal(const Array& array, std::int64_t offset, int first, int second) {
  const Shape& from = array.shape();
  const std::size_t down = resolve_axis("diagonal", first, from);
  const std::size_t across = resolve_axis("diagonal", second, from);
  if (down == across) throw ValueError(fmt::format("diagonal: axis {} is named twice", down));
  offset = std::clamp(offset, -from[down], from[across]);
  const std::int64_t row = std::max<std::int64_t>(-offset, 0);
  const std::int64_t column = std::max<std::int64_t>(offset, 0);
  Shape shape;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (axis != down && axis != across) shape.push_back(from[axis]);
  }
  shape.push_back(std::min(from[down] - row, from[across] - column));
  return view_of(array, shape, [&](std::int64_t& start, Strides& strides) {
    start += row * strides[down] + column * strides[across];
    Strides kept;
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      if (axis != down && axis != across) kept.push_back(strides[axis]);
    }
    kept.push_back(strides[down] + strides[across]);
    strides = kept;
    return true;
  });
}

Array diag(const Array& array, std::int64_t k) {
  if (array.ndim() == 2) return diagonal(array, k);
  require_vector("diag", array);
  const std::int64_t margin = std::abs(std::clamp<std::int64_t>(k, -(1L << 60), 1L << 60));
  const std::int64_t order = array.size() + margin;
  check_shape("diag", {order, order});
  // Assigning to the whole would give a view of the vector.
  if (array.size() == 1 && k == 0) return reshape(copy(array), {1, 1});
  Array matrix = zeros({order * order}, array.dtype(), array.device());
  const std::int64_t start = k >= 0 ? k : margin * order;
  assign(matrix, {Slice{start, start + array.size() * (order + 1), order + 1}}, array);
  return reshape(matrix, {order, order});
}

std::vector<Array> unstack(const Array& array, int axis) {
  const std::size_t along = resolve_axis("unstack", axis, array.shape());
  check_piece_count("unstack", array.shape()[along]);
  std::vector<Index> indices(along + 1, Slice{});
  std::vector<Array> pieces;
  for (std::int64_t at = 0; at < array.shape()[along]; ++at) {
    indices.back() = at;
    pieces.push_back(slice(array, indices));
  }
  return pieces;
}

std::vector<Array> split(const Array& array, const Shape& cuts, int axis) {
  const std::size_t along = resolve_axis("split", axis, array.shape());
  std::vector<Array> pieces;
  std::int64_t start = 0;
  for (const std::int64_t cut : cuts) pieces.push_back(slice_along(array, along, {std::exchange(start, cut), cut}));
  pieces.push_back(slice_along(array, along, {start}));
  return pieces;
}

std::vector<Array> array_split(const Array& array, std::int64_t count, int axis) {
  if (count < 1) throw ValueError(fmt::format("split: the number of pieces must be positive, but is {}", count));
  check_piece_count("split", count);
  const std::int64_t length = array.shape()[resolve_axis("split", axis, array.shape())];
  Shape cuts;
  for (std::int64_t k = 1; k < count; ++k) cuts.push_back(k * (length / count) + std::min(k, length % count));
  return split(array, cuts, axis);
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  Shape shape;
  for (const Array& array : arrays) shape = broadcast_shapes("broadcast_arrays", shape, array.shape());
  std::vector<Array> views = arrays;
  for (Array& view : views) view = broadcast_to(view, shape);
  return views;
}

std::vector<Array> meshgrid(const std::vector<Array>& vectors, GridOrder order) {
  check_shape("meshgrid", Shape(vectors.size(), 1));
  std::vector<Array> lines;
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    const std::size_t axis = order == GridOrder::xy && k < 2 && vectors.size() > 1 ? 1 - k : k;
    // Left lazy, it would be computed again for each point of the grid.
    lines.push_back(laid_along(eval(vectors[k]), axis, vectors.size()));
  }
  return broadcast_arrays(lines);
}

Array hstack(const std::vector<Array>& arrays) {
  const int axis = arrays.empty() || arrays[0].ndim() < 2 ? 0 : 1;
  return join_each(arrays, axis, [](const Array& array) { return with_rank(array, 1); });
}

Array vstack(const std::vector<Array>& arrays) {
  return join_each(arrays, 0, [](const Array& array) { return with_rank(array, 2); });
}

Array dstack(const std::vector<Array>& arrays) {
  return join_each(arrays, 2,
                   [](const Array& array) { return array.ndim() < 3 ? expand_dims(with_rank(array, 2), {2}) : array; });
}

Array column_stack(const std::vector<Array>& arrays) {
  return join_each(arrays, 1, [](const Array& array) { return array.ndim() < 2 ? laid_along(array, 0, 2) : array; });
}

Array tile(const Array& array, const Shape& counts) {
  Array result = with_rank(array, counts.size());
  for (std::size_t back = 1; back <= counts.size(); ++back) {
    const std::size_t axis = result.shape().size() - back;
    const Lines lines(result.shape(), axis);
    result = repeat_runs("tile", result, axis, lines.length * lines.inner, counts[counts.size() - back]);
  }
  return result;
}

Array repeat(const Array& array, std::int64_t count, std::optional<int> axis) {
  const AlongAxis input("repeat", with_rank(array, 1), axis);
  return repeat_runs("repeat", input.array, input.axis, Lines(input.array.shape(), input.axis).inner, count);
}

Array repeat(const Array& array, const Array& counts, std::optional<int> axis) {
  const AlongAxis input("repeat", with_rank(array, 1), axis);
  const std::int64_t length = input.array.shape()[input.axis];
  const std::int64_t largest = largest_count("repeat", counts);
  if (counts.size() == 1) return repeat(array, largest, axis);
  if (counts.shape() != Shape{length}) {
    throw ShapeError(
        fmt::format("repeat: counts of shape {} do not fit {} elements", shape_text(counts.shape()), length));
  }
  if (length == 0) return input.array;
  check_shape("repeat", {length, largest});
  check_same_device("repeat", array, counts);
  const Array ends = cumsum(astype(counts, DType::i64));
  const Array places = make_positions(array.device(), {slice(ends, {-1}).item<std::int64_t>()});
  return gather(input.array, input.axis, searchsorted(ends, places, Side::right));
}

Array tril(const Array& array, std::int64_t k) { return where(heights_in("tril", array) <= k, array, false); }
Array triu(const Array& array, std::int64_t k) { return where(heights_in("triu", array) >= k, array, false); }

Array take_along_axis(const Array& array, const Array& indices, std::optional<int> axis) {
  constexpr std::string_view caller = "take_along_axis";
  const AlongAxis input(caller, array, axis);
  check_same_device(caller, array, indices);
  if (indices.ndim() != input.array.ndim()) {
    throw ShapeError(fmt::format("{}: indices of shape {} need as many axes as shape {}", caller,
                                 shape_text(indices.shape()), shape_text(input.array.shape())));
  }
  const std::int64_t length = input.array.shape()[input.axis];
  Shape others = indices.shape();
  others[input.axis] = length;
  const Array lines = broadcast_to(input.array, broadcast_shapes(caller, input.array.shape(), others));
  return gather_along(lines, input.axis, reshape(checked_indices(caller, indices, length), indices.shape()));
}

constexpr registry::Words words_of(GridOrder /*tag*/) { return {"an order of axes", "xy, ij"}; }

IB_FUNCTIONS(pieces, "views") {
  rows.add(diagonal, "diagonal(a, offset=0, axis1=0, axis2=1)",
           "The elements `offset` above the diagonal of two axes, along a new last axis.", "rows: a, 2")
      .method();
  rows.add(diag, "diag(v, k=0)", "A matrix's `diagonal`, or a new matrix with a vector there.", "float32: a[:, 0], -1");
  rows.add(unstack, "unstack(x, /, *, axis=0)", "Each position along `axis`.", "rows: a[:2]");
  rows.add(split_as_in_numpy<true>, "split(ary, indices_or_sections, axis=0)",
           "So many equal pieces, or the pieces between these positions.", "rows: a, [3]");
  rows.add(split_as_in_numpy<false>, "array_split(ary, indices_or_sections, axis=0)",
           "`split`, but the first pieces may be longer by one.", "rows: a[:7], 2");
}

IB_FUNCTIONS(shaping, "rearranging") {
  rows.add(broadcast_arrays, "broadcast_arrays(arrays: rest)", "Their present values, in the shape that all share.",
           "rows: v, a");
  rows.add(meshgrid, "meshgrid(xi: rest, *, indexing='xy')",
           "For each vector, its value at each point of their grid, in no further memory.", "rows: v, a[:, 0]");
  rows.add(hstack, "hstack(tup)", "Joins vectors end to end, and other arrays along axis 1.", "rows: [a, w]");
  rows.add(vstack, "vstack(tup)", "Joins along axis 0, with vectors as rows.", "rows: [a, v]");
  rows.add(dstack, "dstack(tup)", "Joins along axis 2, with matrices as layers.", "rows: [a, w]");
  rows.add(column_stack, "column_stack(tup)", "Joins along axis 1, with vectors as columns.", "rows: [v, a.T]");
  rows.add(tile, "tile(A, /, reps)", "The whole array, so many times along each axis.", "rows: v, (8, 1)");
  const auto repeated = [](const Array& a, const Operand& counts, std::optional<int> axis) {
    const std::optional<std::int64_t> count = registry::count_in("repeat", counts);
    return count ? repeat(a, *count, axis) : repeat(a, *counts.array(), axis);
  };
  rows.add(repeated, "repeat(a, /, repeats, axis=None)",
           "Each element, or each row along `axis`, so many times. `repeats` may have a count for each.",
           "rows: v, i % 3")
      .method();
  rows.add(tril, "tril(m, /, k=0)", "Zeros above the diagonal that lies `k` above the main one.", "rows: a, 2");
  rows.add(triu, "triu(m, /, k=0)", "Zeros below the diagonal that lies `k` above the main one.", "rows: a, 2");
  rows.add(take_along_axis, "take_along_axis(arr, indices: index, /, axis=-1)",
           "From each line along `axis`, the elements at that line of `indices`. Waits for the device, to check them.",
           "rows: a, i[None]");
}

}  // namespace isobit
