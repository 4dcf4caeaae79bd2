#include "ops/reduce/reduced_lines.hpp"

#include <algorithm>

#include "core/evaluate.hpp"

namespace isobit {

ReducedLines::ReducedLines(const Array& array, const ReducedAxes& axes) : axes_(axes) {
  const AxisOrder stored = stored_order(array);
  order_.assign(stored.begin(), stored.end());
  const auto is_reduced = [&](int axis) { return axes.contains(axis); };
  const auto first = std::ranges::find_if(order_, is_reduced);
  const auto last = std::stable_partition(first, order_.end(), is_reduced);
  std::sort(first, last);
  for (auto axis = order_.begin(); axis != order_.end(); ++axis) {
    shape_[axis < first ? 0 : axis < last ? 1 : 2] *= array.shape()[*axis];
  }
}

Array ReducedLines::as_result(const Array& values) const {
  if (std::ranges::is_sorted(order_)) return reshape(values, axes_.result_shape());
  const Shape kept = axes_.kept_shape();
  Shape shape = kept;
  std::vector<int> back(order_.size());
  for (std::size_t place = 0; place < order_.size(); ++place) {
    shape[place] = kept[order_[place]];
    back[order_[place]] = static_cast<int>(place);
  }
  return reshape(transpose(reshape(values, shape), back), axes_.result_shape());
}

}  // namespace isobit
