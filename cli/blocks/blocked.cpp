#include "blocks/blocked.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "isobit/creation.hpp"

namespace isobit::cli {
namespace {

std::vector<int> row_major_order(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// How an axis of a slice runs through the array that it was cut from.
struct Walk {
  /// -1 for a new axis.
  int axis;
  std::int64_t step;
};

}  // namespace

Blocked blocked_file(const ArrayFile& file, const Device& device) {
  std::vector<int> order = row_major_order(static_cast<int>(file.shape().size()));
  if (file.is_fortran_order()) std::ranges::reverse(order);
  // Kept, since an expression may name a file many times.
  const auto last = std::make_shared<std::optional<std::pair<Box, Array>>>();
  const auto read = [=](const Box& box) {
    std::optional<std::pair<Box, Array>>& kept = *last;
    if (kept && kept->first == box) return kept->second;
    kept.reset();
    return kept.emplace(box, file.read(box.start, box.shape, device)).second;
  };
  return {zeros(file.shape(), file.dtype(), device), read, order};
}

Blocked blocked_array(const Array& array) {
  const auto read = [array](const Box& box) {
    std::vector<Index> ranges;
    ranges.reserve(box.shape.size());
    for (std::size_t axis = 0; axis < box.shape.size(); ++axis) {
      ranges.emplace_back(Slice{box.start[axis], box.start[axis] + box.shape[axis]});
    }
    return slice(array, ranges);
  };
  return {.stand_in = zeros(array.shape(), array.dtype(), array.device()), .read = read, .order = {}, .spread = 0};
}

Blocked transposed(const Blocked& array) {
  const auto read = [source = array.read](Box box) {
    std::ranges::reverse(box.start);
    std::ranges::reverse(box.shape);
    return transpose(source(box));
  };
  std::vector<int> order = array.order;
  for (int& axis : order) axis = array.stand_in.ndim() - 1 - axis;
  return {transpose(array.stand_in), read, order, array.spread, array.depth + 1};
}

Blocked sliced(const Blocked& array, const std::vector<Index>& indices) {
  Blocked result{slice(array.stand_in, indices), {}, {}, array.spread, array.depth + 1};
  const Shape& shape = array.shape();
  Shape origin(shape.size());
  std::vector<Walk> walks;
  int axis = 0;
  const auto keep_until = [&](std::ptrdiff_t end) {
    while (axis < end) walks.push_back({axis++, 1});
  };
  const auto used = std::ranges::count_if(indices, [](const Index& index) {
    return std::holds_alternative<Slice>(index) || std::holds_alternative<std::int64_t>(index);
  });
  for (const Index& index : indices) {
    if (std::holds_alternative<Ellipsis>(index)) {
      keep_until(axis + std::ssize(shape) - used);
    } else if (std::holds_alternative<NewAxis>(index)) {
      walks.push_back({-1, 1});
    } else {
      const Array positions = reshape(slice(arange(shape[axis], DType::i64, Device::cpu()), {index}), {-1});
      if (positions.size() > 0) origin[axis] = slice(positions, {0}).item<std::int64_t>();
      if (const auto* range = std::get_if<Slice>(&index))
        walks.push_back({axis, positions.size() > 1 ? range->step : 1});
      ++axis;
    }
  }
  keep_until(std::ssize(shape));

  for (const Walk& walk : walks) result.spread *= static_cast<double>(std::abs(walk.step));
  for (std::size_t k = 0; k < walks.size() && !array.order.empty(); ++k) {
    if (walks[k].axis < 0) result.order.push_back(static_cast<int>(k));
  }
  for (const int source : array.order) {
    const auto found = std::ranges::find(walks, source, &Walk::axis);
    if (found != walks.end()) result.order.push_back(static_cast<int>(found - walks.begin()));
  }
  result.read = [source = array.read, origin, walks](const Box& box) {
    Box covering{origin, Shape(origin.size(), 1)};
    std::vector<Index> steps(origin.size(), Slice{});
    for (std::size_t k = 0; k < walks.size(); ++k) {
      const auto [from, step] = walks[k];
      if (from < 0) continue;
      covering.start[from] += std::min(step * box.start[k], step * (box.start[k] + box.shape[k] - 1));
      covering.shape[from] = std::abs(step) * (box.shape[k] - 1) + 1;
      steps[from] = Slice{.step = step};
    }
    return reshape(slice(source(covering), steps), box.shape);
  };
  return result;
}

Array read_broadcast(const Blocked& operand, const Box& box) {
  Box own = Box::whole(operand.shape());
  const std::size_t skipped = box.shape.size() - own.shape.size();
  for (std::size_t axis = 0; axis < own.shape.size(); ++axis) {
    if (own.shape[axis] == 1) continue;
    own.start[axis] = box.start[skipped + axis];
    own.shape[axis] = box.shape[skipped + axis];
  }
  return operand.read(own);
}

Blocked combined(std::vector<Blocked> operands, const Array& stand_in,
                 std::function<Array(const std::vector<Array>&)> function) {
  Blocked result{zeros(stand_in.shape(), stand_in.dtype(), stand_in.device()), {}, {}};
  bool is_first = true;
  for (const Blocked& operand : operands) {
    result.spread = std::max(result.spread, operand.spread);
    result.depth = std::max(result.depth, operand.depth + 1);
    // What is in memory, or is broadcast, has little to read in any order.
    if (operand.spread == 0 || operand.shape() != result.shape()) continue;
    if (std::exchange(is_first, false)) result.order = operand.order;
    if (result.order != operand.order) result.order.clear();
  }
  const auto shared = std::make_shared<const std::vector<Blocked>>(std::move(operands));
  result.read = [shared, apply = std::move(function)](const Box& box) {
    std::vector<Array> parts;
    for (const Blocked& operand : *shared) parts.push_back(read_broadcast(operand, box));
    return apply(parts);
  };
  return result;
}

}  // namespace isobit::cli
