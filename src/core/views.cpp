#include "isobit/views.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/fusion.hpp"
#include "core/restride.hpp"
#include "core/rows.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

/// A view in which each axis walks one axis of the input, or none.
class AxisMap {
 public:
  explicit AxisMap(const Array& array) : array_(array), starts_(array.ndim()) { shape_.reserve(max_axes); }

  void start_at(std::size_t input_axis, std::int64_t start) { starts_[input_axis] = start; }

  /// A step of 0 repeats the input.
  void add_axis(std::int64_t length, std::size_t input_axis, std::int64_t step) {
    shape_.push_back(length);
    // Callers refuse a shape of more axes, once they can show all of it.
    if (walks_.size() < max_axes) walks_.push_back({input_axis, length == 1 ? 0 : step});
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// Ends its use.
  [[nodiscard]] Array view() {
    return view_of(array_, std::move(shape_), [&](std::int64_t& offset, Strides& strides) {
      offset += std::inner_product(starts_.begin(), starts_.end(), strides.begin(), std::int64_t{0});
      Strides result;
      for (const Walk& walk : walks_) result.push_back(walk.step == 0 ? 0 : strides[walk.input_axis] * walk.step);
      strides = std::move(result);
      return true;
    });
  }

 private:
  struct Walk {
    std::size_t input_axis;
    std::int64_t step;
  };

  const Array& array_;
  InlineVector<std::int64_t, max_axes> starts_;
  Shape shape_;
  InlineVector<Walk, max_axes> walks_;
};

void add_slice(AxisMap& map, std::size_t axis, std::int64_t length, const Slice& range) {
  if (range.step == 0) throw ValueError("slice: step must not be 0");
  const bool forward = range.step > 0;
  const std::int64_t lowest = forward ? 0 : -1;
  const std::int64_t highest = lowest + length;
  const auto resolve = [&](std::optional<std::int64_t> position, std::int64_t otherwise) {
    return position ? std::clamp(*position < 0 ? *position + length : *position, lowest, highest) : otherwise;
  };
  const std::int64_t start = resolve(range.start, forward ? lowest : highest);
  const std::int64_t span = resolve(range.stop, forward ? highest : lowest) - start;
  const bool empty = forward ? span <= 0 : span >= 0;
  map.start_at(axis, start);
  map.add_axis(empty ? 0 : (span - (forward ? 1 : -1)) / range.step + 1, axis, range.step);
}

/// Finds strides that walk `to` in the order in which `strides` walk `from`, by matching runs of axes of equal size.
bool reshape_strides(const Shape& from, const Shape& to, Strides& strides) {
  Strides result(to.size());
  std::size_t next = from.size();
  // What is left of the input's current run, and the stride of its fastest remaining axis.
  std::int64_t run = 1;
  std::int64_t stride = 0;
  for (std::size_t axis = to.size(); axis-- > 0;) {
    while (run % to[axis] != 0) {
      if (from[--next] == 1) continue;
      if (run == 1) stride = strides[next];
      if (strides[next] != stride * run) return false;
      run *= from[next];
    }
    result[axis] = stride;
    stride *= to[axis];
    run /= to[axis];
  }
  strides = std::move(result);
  return true;
}

}  // namespace

Array slice(const Array& array, const std::vector<Index>& indices) {
  const Shape& shape = array.shape();
  const auto count = [&]<class Kind>(Kind) {
    return static_cast<std::size_t>(
        std::ranges::count_if(indices, [](const Index& index) { return std::holds_alternative<Kind>(index); }));
  };
  const std::size_t used = count(Slice{}) + count(std::int64_t{});
  if (count(Ellipsis{}) > 1) throw IndexError("slice: an index can hold only one ellipsis");
  if (used > shape.size()) {
    throw IndexError(fmt::format("slice: {} indices are too many for an array of shape {}", used, shape_text(shape)));
  }

  AxisMap map(array);
  std::size_t axis = 0;
  const auto keep_until = [&](std::size_t end) {
    for (; axis < end; ++axis) map.add_axis(shape[axis], axis, 1);
  };
  for (const Index& index : indices) {
    if (const auto* range = std::get_if<Slice>(&index)) {
      add_slice(map, axis, shape[axis], *range);
      ++axis;
    } else if (const auto* position = std::get_if<std::int64_t>(&index)) {
      if (*position < -shape[axis] || *position >= shape[axis]) {
        throw IndexError(fmt::format("slice: index {} is out of range for axis {} of an array of shape {}", *position,
                                     axis, shape_text(shape)));
      }
      map.start_at(axis, *position < 0 ? *position + shape[axis] : *position);
      ++axis;
    } else if (std::holds_alternative<Ellipsis>(index)) {
      keep_until(axis + shape.size() - used);
    } else {
      map.add_axis(1, 0, 0);
    }
  }
  keep_until(shape.size());
  check_shape("slice", map.shape());

  // A stencil takes several large slices of one array. Each would repeat the array's work, step upon step.
  if (element_count(map.shape()) > array.size() / 2 && map.shape() != shape && reads_much_memory(array)) eval(array);
  return map.view();
}

Array reshape(const Array& array, const Shape& shape) {
  Shape result = shape;
  const auto unknown = std::ranges::find(result, -1);
  if (std::ranges::count(result, -1) > 1) {
    throw ShapeError(fmt::format("reshape: only one length of {} can be -1", shape_text(shape)));
  }
  if (unknown != result.end()) *unknown = 1;
  check_shape("reshape", result);
  const std::int64_t known = element_count(result);
  if (unknown != result.end() && known != 0) *unknown = array.size() / known;
  if (element_count(result) != array.size() || (unknown != result.end() && known == 0)) {
    throw ShapeError(fmt::format("reshape: an array of shape {} has {} elements, which do not fit shape {}",
                                 shape_text(array.shape()), array.size(), shape_text(shape)));
  }
  if (result == array.shape()) return array;
  return view_of(array, result, [&](std::int64_t& /*offset*/, Strides& strides) {
    return reshape_strides(array.shape(), result, strides);
  });
}

Array transpose(const Array& array) {
  AxisMap map(array);
  for (std::size_t axis = array.shape().size(); axis-- > 0;) map.add_axis(array.shape()[axis], axis, 1);
  return map.view();
}

Array transpose(const Array& array, const std::vector<int>& axes) {
  AxisMap map(array);
  unsigned seen = 0;
  for (const int given : axes) {
    const std::size_t axis = resolve_axis("transpose", given, array.shape());
    seen |= 1U << axis;
    map.add_axis(array.shape()[axis], axis, 1);
  }
  if (axes.size() != array.shape().size() || seen + 1 != 1U << axes.size()) {
    throw ValueError(fmt::format("transpose: axes ({}) do not name each axis of shape {} once", fmt::join(axes, ", "),
                                 shape_text(array.shape())));
  }
  return map.view();
}

Array broadcast_to(const Array& array, const Shape& shape) {
  check_shape("broadcast_to", shape);
  if (shape == array.shape()) return array;
  if (broadcast_shapes("broadcast_to", array.shape(), shape) != shape) {
    throw ShapeError(
        fmt::format("broadcast_to: shape {} cannot be broadcast to {}", shape_text(array.shape()), shape_text(shape)));
  }
  // Axes of length 1 reach the function with stride 0.
  return view_of(array, shape, [&](std::int64_t& /*offset*/, Strides& strides) {
    strides = with_leading_zeros(strides, shape.size());
    return true;
  });
}

Array ravel(const Array& array) { return reshape(array, {array.size()}); }

IB_FUNCTIONS(views, "views") {
  rows.add(reshape, "reshape(a, /, shape: rest, *, copy=None)",
           "The same elements in row-major order. One length may be -1, and is then inferred.", "rows: a, (-1, 2, 4)");
  rows.add(ravel, "ravel(a)", "The elements in row-major order, as a vector.", "columns: a.T").method();
  const auto permuted = [](const Array& a, const std::optional<std::vector<int>>& axes) {
    return axes ? transpose(a, *axes) : transpose(a);
  };
  rows.add(permuted, "transpose(a, /, axes: rest=None)",
           "Axis `i` of the result is axis `axes[i]` of the input. By default the axes are reversed.", "rows: a")
      .also("permute_dims");
  rows.add(broadcast_to, "broadcast_to(array: owned, /, shape)",
           "Repeats the array, in no further memory, to fill `shape`.", "rows: v, (8, n)");
}

}  // namespace isobit
