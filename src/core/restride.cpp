#include "core/restride.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/evaluate.hpp"
#include "core/kept_inputs.hpp"
#include "isobit/assignment.hpp"

namespace isobit {
namespace {

class ViewBuilder {
 public:
  ViewBuilder(const Shape& from, const Restride& restride) : from_(from), restride_(restride) {}

  /// Null if some leaf has no such view. Otherwise it has taken `to`.
  NodePtr rebuild(const NodePtr& node, Shape& to) {
    Recipe recipe = recipe_of(*node);
    for (NodePtr& operand : recipe.operands) {
      if (!operand) continue;
      operand = rebuilt(operand, to);
      if (!operand) return nullptr;
    }
    if (is_stream(recipe.op)) {
      for (std::size_t axis = 0; axis < node->shape.size(); ++axis) {
        if (node->shape[axis] == 1) recipe.strides[axis] = 0;
      }
      if (node->shape.size() < from_.size()) recipe.strides = with_leading_zeros(recipe.strides, from_.size());
      if (!restride_(recipe.offset, recipe.strides)) return nullptr;
    }
    NodePtr view = std::make_shared<Node>(node->device, node->dtype, std::move(to), std::move(recipe));
    view->labels = node->labels;
    if (!is_leaf(view->recipe.op)) {
      const auto lock = lock_graph();
      // Another thread may have evaluated it meanwhile.
      if (!is_leaf(node->recipe.op)) view->footprint = node->footprint;
    }
    return view;
  }

 private:
  NodePtr rebuilt(const NodePtr& node, Shape to) {
    const auto known = std::ranges::find(rebuilt_, node, &std::pair<NodePtr, NodePtr>::first);
    if (known != rebuilt_.end()) return known->second;
    NodePtr view = rebuild(node, to);
    return rebuilt_.emplace_back(node, std::move(view)).second;
  }

  const Shape& from_;
  const Restride& restride_;
  std::vector<std::pair<NodePtr, NodePtr>> rebuilt_;
};

Array untraced_view(const Array& array, Shape shape, const Restride& restride) {
  if (element_count(shape) == 0) return make_constant(array.device(), array.dtype(), std::move(shape), 0);
  if (NodePtr view = ViewBuilder(array.shape(), restride).rebuild(array.node(), shape)) {
    watch_inputs(view);
    return Array(std::move(view));
  }
  const DenseData data = dense_data(array);
  Recipe load{
      .op = Op::load, .buffer = data.buffer, .offset = data.offset, .strides = row_major_strides(array.shape())};
  restride(load.offset, load.strides);
  return with_labels_of(array, make_array(array.device(), array.dtype(), std::move(shape), std::move(load)));
}

constinit thread_local ViewTrace* current_trace = nullptr;

}  // namespace

Region::Region(const Shape& shape) : rank(static_cast<int>(shape.size())) {
  std::ranges::copy(shape, lengths.begin());
  std::ranges::copy(row_major_strides(shape), strides.begin());
}

bool Region::repeats() const {
  for (int axis = 0; axis < rank; ++axis) {
    if (lengths[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

ViewTrace::ViewTrace(const Array& array, const Region& region)
    : array_(array), region_(region), outer_(std::exchange(current_trace, this)) {}

ViewTrace::~ViewTrace() { current_trace = outer_; }

const Region* ViewTrace::find(const Array& view) {
  if (view.size() == 0) return nullptr;
  if (view.node() == array_.node()) return &region_;
  for (std::size_t tried = 0; tried < views_.size(); ++tried) {
    if (views_[last_found_].first.node() == view.node()) return &views_[last_found_].second;
    if (++last_found_ == views_.size()) last_found_ = 0;
  }
  return nullptr;
}

struct Tracer {
  static void follow(ViewTrace& trace, const Array& array, const Array& view, const Restride& restride) {
    const Region* from = view.size() == 0 ? nullptr : trace.find(array);
    if (from == nullptr) return;
    Region to = *from;
    Strides strides;
    for (int axis = 0; axis < to.rank; ++axis) strides.push_back(to.lengths[axis] == 1 ? 0 : to.strides[axis]);
    if (!restride(to.offset, strides)) return;
    to.rank = view.ndim();
    std::ranges::copy(view.shape(), to.lengths.begin());
    std::ranges::copy(strides, to.strides.begin());
    trace.views_.emplace_back(view, to);
  }
};

Array view_of(const Array& array, Shape shape, const Restride& restride) {
  Array view = untraced_view(array, std::move(shape), restride);
  if (current_trace != nullptr) Tracer::follow(*current_trace, array, view, restride);
  return view;
}

}  // namespace isobit
