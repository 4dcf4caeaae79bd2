#include "core/restride.hpp"

#include <unordered_map>

#include "core/evaluate.hpp"
#include "core/kept_inputs.hpp"

namespace isobit {
namespace {

class ViewBuilder {
 public:
  ViewBuilder(const Shape& from, const Shape& to, const Restride& restride)
      : from_(from), to_(to), restride_(restride) {}

  /// Null if some leaf has no such view.
  NodePtr rebuild(const NodePtr& node) {
    Recipe recipe = recipe_of(*node);
    for (NodePtr& operand : recipe.operands) {
      if (!operand) continue;
      NodePtr& known = rebuilt_[operand];
      if (!known) known = rebuild(operand);
      operand = known;
      if (!operand) return nullptr;
    }
    if (is_stream(recipe.op)) {
      for (std::size_t axis = 0; axis < node->shape.size(); ++axis) {
        if (node->shape[axis] == 1) recipe.strides[axis] = 0;
      }
      recipe.strides = with_leading_zeros(recipe.strides, from_.size());
      if (!restride_(recipe.offset, recipe.strides)) return nullptr;
    }
    NodePtr view = std::make_shared<Node>(node->device, node->dtype, to_, std::move(recipe));
    view->labels = node->labels;
    if (!is_leaf(view->recipe.op)) {
      const auto lock = lock_graph();
      view->footprint = node->footprint;
    }
    return view;
  }

 private:
  const Shape& from_;
  const Shape& to_;
  const Restride& restride_;
  std::unordered_map<NodePtr, NodePtr> rebuilt_;
};

}  // namespace

Array view_of(const Array& array, const Shape& shape, const Restride& restride) {
  if (element_count(shape) == 0) return make_constant(array.device(), array.dtype(), shape, 0);
  if (NodePtr view = ViewBuilder(array.shape(), shape, restride).rebuild(array.node())) {
    watch_inputs(view);
    return Array(std::move(view));
  }
  const DenseData data = dense_data(array);
  Recipe load{
      .op = Op::load, .buffer = data.buffer, .offset = data.offset, .strides = row_major_strides(array.shape())};
  restride(load.offset, load.strides);
  return with_labels_of(array, make_array(array.device(), array.dtype(), shape, std::move(load)));
}

}  // namespace isobit
