#include "core/restride.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/evaluate.hpp"
#include "core/kept_inputs.hpp"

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

}  // namespace

Array view_of(const Array& array, Shape shape, const Restride& restride) {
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

}  // namespace isobit
