#include "distributed/pieces.hpp"

#include <unordered_map>

#include "core/fusion.hpp"
#include "core/restride.hpp"
#include "isobit/views.hpp"

namespace isobit::distributed {
namespace {

/// Moves each stored element once, however often it repeats.
Array move_load(const Array& load, const Device& device) {
  auto lock = lock_graph();
  const Shape shape = distinct_shape(*load.node());
  Recipe recipe = load.node()->recipe;
  lock.unlock();
  return broadcast_to(make_array(load.device(), load.dtype(), shape, std::move(recipe)).to(device), load.shape());
}

NodePtr rebuild_on(const Device& device, const NodePtr& node, std::unordered_map<NodePtr, NodePtr>& rebuilt) {
  if (const auto found = rebuilt.find(node); found != rebuilt.end()) return found->second;
  Recipe recipe = recipe_of(*node);
  if (recipe.op == Op::load) return rebuilt[node] = move_load(Array(node), device).node();
  for (NodePtr& operand : recipe.operands) {
    if (operand) operand = rebuild_on(device, operand, rebuilt);
  }
  NodePtr copy = std::make_shared<Node>(device, node->dtype, node->shape, std::move(recipe));
  if (const auto lock = lock_graph(); !is_leaf(node->recipe.op)) copy->footprint = node->footprint;
  return rebuilt[node] = copy;
}

}  // namespace

Array piece_of(const Array& array, std::size_t axis, std::int64_t start, std::int64_t length) {
  if (length == array.shape()[axis]) return array;
  Shape shape = array.shape();
  shape[axis] = length;
  return view_of(array, shape, [&](std::int64_t& offset, Strides& strides) {
    offset += start * strides[axis];
    return true;
  });
}

Array moved_to(const Array& array, const Device& device) {
  if (array.device() == device) return array;
  if (array.size() == 0) return make_constant(device, array.dtype(), array.shape(), 0);
  if (reads_much_memory(array)) return array.to(device);
  std::unordered_map<NodePtr, NodePtr> rebuilt;
  return Array(rebuild_on(device, array.node(), rebuilt));
}

Array delivered_to(const Array& result, const Device& device) {
  if (result.size() != 1 || result.device() == device) return moved_to(result, device);
  std::uint64_t bits = 0;
  result.to_bytes(std::as_writable_bytes(std::span(&bits, 1)).first(item_size(result.dtype())), result.dtype());
  return make_constant(device, result.dtype(), result.shape(), bits);
}

}  // namespace isobit::distributed
