#include "core/node.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/fork_safe_mutex.hpp"
#include "core/deferred.hpp"
#include "isobit/error.hpp"

namespace isobit {

Node::Node(Device its_device, DType its_dtype, Shape its_shape, Recipe&& its_recipe)
    : device(std::move(its_device)),
      dtype(its_dtype),
      shape(std::move(its_shape)),
      recipe(std::move(its_recipe)),
      footprint(own_footprint(recipe.op)) {
  if (recipe.buffer) input_bytes = static_cast<double>(recipe.buffer->capacity);
  if (is_leaf(recipe.op)) return;
  const auto lock = lock_graph();
  for (const NodePtr& operand : recipe.operands) {
    if (!operand) continue;
    footprint += operand->footprint;
    input_bytes += operand->input_bytes;
    if (operand->labels && !labels) labels = operand->labels;
  }
}

std::unique_lock<std::mutex> lock_graph() { return std::unique_lock(fork_safe_mutex<Node>()); }

Recipe recipe_of(Node& node) {
  auto lock = lock_graph();
  if (node.recipe.deferred) {
    lock.unlock();
    store_deferred(node);
    lock.lock();
  }
  return node.recipe;
}

Footprint own_footprint(Op op) {
  return {.instructions = 1,
          .streams = int{is_stream(op)},
          .scalars = op == Op::progression ? int{std::tuple_size_v<ProgressionWords>} : int{op == Op::scalar},
          .cost = op_info(op).cost};
}

Array make_array(const Device& device, DType dtype, Shape shape, Recipe recipe) {
  return Array(std::make_shared<Node>(device, dtype, std::move(shape), std::move(recipe)));
}

Array make_dense(const Device& device, DType dtype, const Shape& shape, BufferPtr buffer) {
  return make_array(device, dtype, shape,
                    {.op = Op::load, .buffer = std::move(buffer), .strides = row_major_strides(shape)});
}

Array with_labels_of(const Array& source, Array result) {
  if (source.node()->labels && !result.node()->labels) result.node()->labels = source.node()->labels;
  return result;
}

Array make_constant(const Device& device, DType dtype, Shape shape, std::uint64_t bits) {
  return make_array(device, dtype, std::move(shape), {.op = Op::scalar, .bits = bits});
}

Array make_positions(const Device& device, const Shape& shape) {
  return make_array(device, DType::i64, shape, {.op = Op::position, .strides = row_major_strides(shape)});
}

void check_same_device(std::string_view caller, const Array& a, const Array& b) {
  if (a.device() == b.device()) return;
  const std::string& first = a.device().name();
  const std::string& second = b.device().name();
  throw ValueError(
      fmt::format("{}: the arrays are on different devices, {} and {}{}; move one with to(), or to_device() in Python",
                  caller, first, first == second ? "another queue of " : "", second));
}

}  // namespace isobit
