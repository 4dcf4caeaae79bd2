#include "ops/layers/common.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/dtype_traits.hpp"
#include "core/evaluate.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "ops/index/copy.hpp"

namespace isobit::layers {

Array working(std::string_view caller, const Array& x) {
  if (!is_float(x.dtype())) throw ValueError(fmt::format("{}: takes floats, not {}", caller, dtype_name(x.dtype())));
  return astype(x, working_float_type(x.dtype()));
}

void check_fits(std::string_view caller, std::string_view name, const Array& array, const Shape& shape) {
  if (array.shape() == shape) return;
  throw ShapeError(fmt::format("{}: the {} must have shape {}, but has {}", caller, name, shape_text(shape),
                               shape_text(array.shape())));
}

void check_alike(std::string_view caller, const Array& a, const Array& b) {
  check_same_device(caller, a, b);
  if (a.dtype() == b.dtype() && is_float(a.dtype())) return;
  throw ValueError(fmt::format("{}: takes arrays of one float type, not {} and {}", caller, dtype_name(a.dtype()),
                               dtype_name(b.dtype())));
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shape part_of(const Shape& shape, std::size_t first, std::size_t dropped) {
  return {shape.begin() + static_cast<std::ptrdiff_t>(first), shape.end() - static_cast<std::ptrdiff_t>(dropped)};
}

std::vector<int> axis_range(int first, int end) {
  std::vector<int> axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

std::vector<int> axes_summed_to(const Shape& from, const Shape& to) {
  const auto extra = static_cast<int>(from.size() - to.size());
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    if (from[axis] != (axis < extra ? 1 : to[axis - extra])) axes.push_back(axis);
  }
  return axes;
}

Array sum_to(const Array& array, const Shape& shape) {
  const std::vector<int> axes = axes_summed_to(array.shape(), shape);
  return reshape(axes.empty() ? array : sum(array, axes), shape);
}

std::int64_t block_budget(const Device& device, std::int64_t operand_elements) {
  if (device.kind() == DeviceKind::cpu) return std::int64_t{std::clamp(device.info().compute_units, 4, 16)} << 18;
  return std::clamp<std::int64_t>(4 * operand_elements, 1 << 22, 1 << 27);
}

Assembly::Assembly(Device device, DType dtype, Shape shape)
    : device_(std::move(device)), dtype_(dtype), shape_(std::move(shape)) {}

void Assembly::set(const std::vector<Index>& where, const Array& part) {
  if (part.shape() == shape_) {
    whole_ = part;
    return;
  }
  if (part.size() == 0) return;
  if (!whole_) whole_ = make_dense(device_, dtype_, shape_, allocate_for(device_, shape_, dtype_));
  store_into(recipe_of(*slice(*whole_, where).node()), part);
}

Array Assembly::whole() const { return whole_ ? *whole_ : make_constant(device_, dtype_, shape_, 0); }

}  // namespace isobit::layers
