#include "isobit/joining.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "core/scalar_cast.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/views.hpp"
#include "ops/index/copy.hpp"

namespace isobit {
namespace {

void check_not_empty(std::string_view caller, const std::vector<Array>& arrays) {
  if (arrays.empty()) throw ValueError(fmt::format("{}: needs at least one array", caller));
}

/// For arrays whose shapes agree but for `axis`. The result's axes lie in memory in that `order`.
Array join(std::string_view caller, const std::vector<Array>& arrays, std::size_t axis, const AxisOrder& order) {
  const Device& device = arrays[0].device();
  DType dtype = arrays[0].dtype();
  Shape shape = arrays[0].shape();
  shape[axis] = 0;
  for (const Array& array : arrays) {
    check_same_device(caller, arrays[0], array);
    dtype = promote_types(dtype, array.dtype());
    shape[axis] += array.shape()[axis];
    // Each time, so that the total cannot overflow.
    check_shape(caller, shape);
  }
  const BufferPtr result = allocate_for(device, shape, dtype);
  const Strides strides = strides_in_order(shape, order);
  std::vector<Placed> parts;
  parts.reserve(arrays.size());
  for (std::int64_t start = 0; const Array& array : arrays) {
    parts.push_back({array, start * strides[axis]});
    start += array.shape()[axis];
  }
  copy_each(result, strides, dtype, parts);
  return with_labels_of(arrays[0],
                        make_array(device, dtype, shape, {.op = Op::load, .buffer = result, .strides = strides}));
}

/// One margin of an axis, which grows outward from what is written. Places count from the far end of the inside.
struct Margin {
  /// So many elements from `to` on repeat those from `from` on, which are a `step` apart.
  struct Run {
    std::int64_t to;
    std::int64_t count;
    std::int64_t from;
    std::int64_t step;
  };

  Run next_run(std::int64_t length, PadMode mode) {
    const std::int64_t to = written;
    const auto run = [&](std::int64_t most, std::int64_t from, std::int64_t step) {
      written += std::min(most, end - to);
      return Run{to, written - to, from, step};
    };
    if (mode == PadMode::constant || mode == PadMode::edge || length == 1) return run(end, length - 1, 0);
    const std::int64_t period = mode == PadMode::wrap ? length : mode == PadMode::reflect ? 2 * length - 2 : 2 * length;
    if (to < period) return run(period - to, period - to - int{mode == PadMode::symmetric}, -1);
    return run(to / period * period, to % period, 1);
  }

  /// 1 for the margin after the inside, and -1 for that before it.
  std::int64_t direction;
  std::int64_t written;
  std::int64_t end;
};

/// Fills the two margins along `axis` of `inside`, a view of the result that is already written. Returns the view
/// that has them too. `constant` is stored, if that is the mode.
Array add_margins(const Array& inside, std::size_t axis, PadWidth width, PadMode mode, const BufferPtr& constant) {
  const std::int64_t length = inside.shape()[axis];
  Recipe place = recipe_of(*inside.node());
  const std::int64_t stride = place.strides[axis];
  Shape shape = inside.shape();
  std::array margins{Margin{-1, length, length + width.before}, Margin{1, length, length + width.after}};
  while (std::ranges::any_of(margins, [](const Margin& margin) { return margin.written < margin.end; })) {
    std::vector<Placed> runs;
    for (Margin& margin : margins) {
      if (margin.written == margin.end) continue;
      const Margin::Run run = margin.next_run(length, mode);
      // Both margins are written upward, so that they can share a launch.
      const std::int64_t first = margin.direction > 0 ? 0 : run.count - 1;
      const auto offset_of = [&](std::int64_t at) {
        return place.offset + (margin.direction > 0 ? at : length - 1 - at) * stride;
      };
      Recipe from = place;
      from.offset = offset_of(run.from + first * run.step);
      from.strides[axis] = run.step * stride;
      if (constant) from = {.op = Op::load, .buffer = constant, .strides = Strides(shape.size(), 0)};
      shape[axis] = run.count;
      runs.push_back({make_array(inside.device(), inside.dtype(), shape, from), offset_of(run.to + first)});
    }
    copy_each(place.buffer, place.strides, inside.dtype(), runs);
  }
  shape[axis] = width.before + length + width.after;
  place.offset -= width.before * stride;
  return make_array(inside.device(), inside.dtype(), shape, place);
}

/// Returns the padded shape.
Shape check_widths(const Shape& shape, const std::vector<PadWidth>& widths, PadMode mode) {
  Shape padded = shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before < 0 || after < 0) {
      throw ValueError(
          fmt::format("pad: widths must not be negative, but are {} and {} for axis {}", before, after, axis));
    }
    if (__builtin_add_overflow(padded[axis], before, &padded[axis]) ||
        __builtin_add_overflow(padded[axis], after, &padded[axis])) {
      throw ShapeError(fmt::format("pad: widths {} and {} make axis {} too long", before, after, axis));
    }
    if (shape[axis] == 0 && padded[axis] > 0 && mode != PadMode::constant) {
      throw ValueError(
          fmt::format("pad: axis {} of shape {} is empty, so only a constant can extend it", axis, shape_text(shape)));
    }
  }
  check_shape("pad", padded);
  return padded;
}

Array pad_as_in_numpy(const Array& array, const std::vector<Shape>& pairs, PadMode mode, Scalar value) {
  if (mode != PadMode::constant && value.bits() != 0)
    throw ValueError("pad: constant_values needs the mode 'constant'");
  std::vector<PadWidth> widths;
  for (const Shape& pair : pairs) {
    if (pair.empty() || pair.size() > 2) {
      throw ValueError(fmt::format("pad: {} is neither a width nor a pair of widths", shape_text(pair)));
    }
    widths.push_back({pair.front(), pair.back()});
  }
  return pad(array, widths, mode, value);
}

}  // namespace

Array concatenate(const std::vector<Array>& arrays, std::optional<int> axis) {
  check_not_empty("concatenate", arrays);
  const AlongAxis first("concatenate", arrays[0], axis);
  std::vector<Array> parts{first.array};
  for (std::size_t k = 1; k < arrays.size(); ++k) {
    parts.push_back(axis ? arrays[k] : reshape(arrays[k], {arrays[k].size()}));
    Shape others = parts[k].shape();
    if (first.axis < others.size()) others[first.axis] = first.array.shape()[first.axis];
    if (others != first.array.shape()) {
      throw ShapeError(fmt::format("concatenate: array {} has shape {} and array 0 has {}, but only axis {} may differ",
                                   k, shape_text(arrays[k].shape()), shape_text(arrays[0].shape()), first.axis));
    }
  }
  // Arrays that lie alike need no transposing.
  const AxisOrder order = stored_order(parts[0]);
  const bool lie_alike = parts.size() > 1 && std::ranges::equal(order, stored_order(parts.back()));
  return join("concatenate", parts, first.axis, lie_alike ? order : given_order(parts[0].ndim()));
}

Array stack(const std::vector<Array>& arrays, int axis) {
  check_not_empty("stack", arrays);
  const int rank = arrays[0].ndim() + 1;
  if (axis < -rank || axis >= rank) {
    throw IndexError(fmt::format("stack: axis {} is out of range for a result of {} axes", axis, rank));
  }
  const int place = axis < 0 ? axis + rank : axis;
  Shape shape = arrays[0].shape();
  shape.insert(shape.begin() + place, std::ssize(arrays));
  check_shape("stack", shape);
  DType dtype = arrays[0].dtype();
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    if (arrays[k].shape() != arrays[0].shape()) {
      throw ShapeError(fmt::format("stack: array {} has shape {}, but array 0 has {}", k, shape_text(arrays[k].shape()),
                                   shape_text(arrays[0].shape())));
    }
    check_same_device("stack", arrays[0], arrays[k]);
    dtype = promote_types(dtype, arrays[k].dtype());
  }
  const BufferPtr result = allocate_for(arrays[0].device(), shape, dtype);
  const Strides strides = row_major_strides(shape);
  std::vector<Placed> parts;
  parts.reserve(arrays.size());
  for (const Array& array : arrays) parts.push_back({array, std::ssize(parts) * strides[place]});
  std::vector<std::int64_t> others(strides.begin(), strides.end());
  others.erase(others.begin() + place);
  copy_each(result, Strides(others), dtype, parts);
  return with_labels_of(arrays[0], make_dense(arrays[0].device(), dtype, shape, result));
}

Array roll(const Array& array, std::int64_t shift, std::optional<int> axis) {
  const AlongAxis input("roll", array, axis);
  const std::int64_t length = input.array.shape()[input.axis];
  if (array.size() == 0 || shift % length == 0) return array;
  const std::int64_t cut = -(shift % length);
  const std::vector parts{slice_along(input.array, input.axis, {.start = cut}),
                          slice_along(input.array, input.axis, {.stop = cut})};
  return reshape(join("roll", parts, input.axis, stored_order(input.array)), array.shape());
}

Array roll(const Array& array, const Shape& shifts, const Axes& axes) {
  const std::size_t count = axes.list() ? axes.list()->size() : 1;
  if (shifts.size() != count && shifts.size() != 1 && count != 1) {
    throw ShapeError(fmt::format("roll: {} shifts do not fit {} axes", shifts.size(), count));
  }
  Array result = array;
  for (std::size_t k = 0; k < (shifts.size() == 1 ? count : shifts.size()); ++k) {
    const std::optional<int> axis = axes.list() ? std::optional((*axes.list())[k % count]) : std::nullopt;
    result = roll(result, shifts[k % shifts.size()], axis);
  }
  return result;
}

Array pad(const Array& array, const std::vector<PadWidth>& widths, PadMode mode, Scalar value) {
  const std::size_t rank = array.shape().size();
  if (widths.size() != 1 && widths.size() != rank) {
    throw ShapeError(fmt::format("pad: {} pairs of widths do not fit shape {}; give one pair, or one per axis",
                                 widths.size(), shape_text(array.shape())));
  }
  const std::vector<PadWidth> per_axis = widths.size() == rank ? widths : std::vector(rank, widths[0]);
  const Shape shape = check_widths(array.shape(), per_axis, mode);
  if (shape == array.shape()) return array;
  Recipe place{.op = Op::load,
               .buffer = allocate_for(array.device(), shape, array.dtype()),
               .strides = strides_in_order(shape, stored_order(array))};
  for (std::size_t axis = 0; axis < rank; ++axis) place.offset += per_axis[axis].before * place.strides[axis];
  copy_into(place.buffer, place.offset, place.strides, array);
  Array result = make_array(array.device(), array.dtype(), array.shape(), place);
  const BufferPtr constant = mode == PadMode::constant
                                 ? dense_buffer(make_constant(array.device(), array.dtype(), {},
                                                              checked_cast_bits("pad", value, array.dtype())))
                                 : nullptr;
  for (std::size_t axis = 0; axis < rank; ++axis) result = add_margins(result, axis, per_axis[axis], mode, constant);
  return with_labels_of(array, result);
}

constexpr registry::Words words_of(PadMode /*tag*/) { return {"a mode", "constant, edge, reflect, symmetric, wrap"}; }

IB_FUNCTIONS(joining, "rearranging") {
  rows.add(concatenate, "concatenate(arrays, /, axis=0)",
           "Joins arrays along an axis that they have, or flattened if `axis` is None. Types promote.",
           "float32: [a, a[::-1, ::5]], 1")
      .also("concat");
  rows.add(stack, "stack(arrays, /, axis=0)", "Joins arrays of one shape along a new axis. Types promote.",
           "rows: [a, w]");
  rows.add([](const Array& a, const Shape& shifts, const Axes& axes) { return roll(a, shifts, axes); },
           "roll(a, /, shift, axis=None)",
           "Moves elements `shift` places along `axis`, or the flattened array. Those that pass the end return at the "
           "start. Both may be tuples.",
           "int64: i, -77; axes: a[::-1, 1::2], (1, -2), (0, 1)");
  rows.add(pad_as_in_numpy, "pad(array, pad_width, mode='constant', *, constant_values=0)",
           "Extends each axis by one width, by (before, after), or by such a pair for each axis.",
           "constant: a, (1, 2), constant_values=0.1; edge: a, (3, 20), 'edge'; reflect: a, (3, 20), 'reflect'; "
           "symmetric: a, (3, 20), 'symmetric'; wrap: a, (3, 20), 'wrap'");
}

}  // namespace isobit
