#include "blocks/tiling.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "isobit/joining.hpp"

namespace isobit::cli {
namespace {

/// An output of a partial result takes as much memory as this many elements.
constexpr std::int64_t elements_per_output = 64;

std::int64_t size_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

}  // namespace

Tiling::Tiling(const Blocked& array, std::vector<bool> reduced, std::int64_t elements, Progress progress)
    : shape_(array.shape()), reduced_(std::move(reduced)), order_(array.order), progress_(std::move(progress)) {
  const bool is_ordered = !order_.empty();
  if (!is_ordered) {
    order_.resize(shape_.size());
    std::iota(order_.begin(), order_.end(), 0);
  }
  const auto kept = std::max<std::int64_t>(static_cast<std::int64_t>(static_cast<double>(elements) / array.spread), 1);
  choose_extents(is_ordered, kept, kept);
  if (!has_whole_outputs()) choose_extents(is_ordered, kept, std::max<std::int64_t>(kept / elements_per_output, 1));
}

void Tiling::choose_extents(bool is_ordered, std::int64_t elements, std::int64_t outputs) {
  extents_ = shape_;
  // Files that disagree on the fastest axis all get runs of some length from a box with equal sides.
  while (!is_ordered && size_of(extents_) > elements) {
    std::int64_t& longest = *std::ranges::max_element(extents_);
    longest -= longest / 2;
  }
  for (const int axis : std::views::reverse(order_)) {
    extents_[axis] = std::min({extents_[axis], elements, reduced_[axis] ? elements : outputs});
    elements /= extents_[axis];
    if (!reduced_[axis]) outputs /= extents_[axis];
  }
}

bool Tiling::has_whole_outputs() const {
  return std::ranges::all_of(order_, [&](int axis) { return !reduced_[axis] || extents_[axis] == shape_[axis]; });
}

Array Tiling::join_regions(const std::function<Array(const Box&)>& reduce) {
  return join_from(0, Box::whole(shape_), reduce);
}

void Tiling::visit_boxes(const Box& region, const std::function<void(const Box&)>& visit) {
  visit_from(0, region, visit);
}

Array Tiling::join_from(std::size_t place, Box box, const std::function<Array(const Box&)>& reduce) {
  if (place == order_.size()) return reduce(box).to(Device::cpu());
  const int axis = order_[place];
  if (reduced_[axis]) return join_from(place + 1, box, reduce);
  std::vector<Array> parts;
  for (; box.start[axis] < shape_[axis]; box.start[axis] += extents_[axis]) {
    box.shape[axis] = std::min(extents_[axis], shape_[axis] - box.start[axis]);
    parts.push_back(join_from(place + 1, box, reduce));
  }
  return parts.size() == 1 ? parts[0] : concatenate(parts, axis);
}

void Tiling::visit_from(std::size_t place, Box box, const std::function<void(const Box&)>& visit) {
  if (place == order_.size()) {
    visit(box);
    done_ += size_of(box.shape);
    progress_(done_, size_of(shape_));
    return;
  }
  const int axis = order_[place];
  const std::int64_t end = box.start[axis] + box.shape[axis];
  for (; box.start[axis] < end; box.start[axis] += extents_[axis]) {
    box.shape[axis] = std::min(extents_[axis], end - box.start[axis]);
    visit_from(place + 1, box, visit);
  }
}

}  // namespace isobit::cli
