#include "core/fusion.hpp"

#include <algorithm>
#include <utility>

#include "core/graph_walk.hpp"
#include "core/kept_inputs.hpp"

namespace isobit {
namespace {

constexpr std::int64_t most_stored_for_reuse = 256;
constexpr int least_steps_stored_for_reuse = 8;

Footprint measure(std::span<const Array> roots) {
  Footprint total;
  const std::uint64_t walk = new_walk();
  for (const Array& root : roots) {
    walk_graph(*root.node(), walk, [&](const Node& node) { total += own_footprint(node.recipe.op); });
  }
  return total;
}

void evaluate_largest(std::span<const Array> arrays) {
  auto lock = lock_graph();
  const Array& largest = *std::ranges::max_element(
      arrays, {}, [](const Array& array) { return measure(std::span(&array, 1)).instructions; });
  // Another thread may have got there first.
  if (is_leaf(largest.node()->recipe.op)) return;
  lock.unlock();
  eval(largest);
}

void shrink_to_fit(std::span<const Array> roots, std::size_t rank) {
  while (!fit_together(roots, rank)) {
    if (roots.size() > 1) {
      evaluate_largest(roots);
      continue;
    }
    std::vector<Array> operands;
    for (const NodePtr& operand : recipe_of(*roots[0].node()).operands) {
      if (operand) operands.emplace_back(operand);
    }
    if (!operands.empty()) evaluate_largest(operands);
  }
}

/// Broadcasting would repeat an operand's work for every element of the result.
bool is_cheaper_stored(const Array& operand, std::int64_t result_size) {
  if (result_size < (1 << 16) || operand.size() > std::min<std::int64_t>(result_size / 16, 1 << 24)) return false;
  const auto lock = lock_graph();
  return operand.node()->footprint.cost >= 20;
}

/// A pass has computed it already, on the way to another result. A loop over small arrays would go on repeating that
/// work, step upon step, and a pass of its own costs the CPU little.
bool is_repeated_work(const Array& operand) {
  if (operand.size() > most_stored_for_reuse || operand.device().kind() != DeviceKind::cpu) return false;
  const auto lock = lock_graph();
  const Node& node = *operand.node();
  return node.instruction != 0 && node.footprint.instructions >= least_steps_stored_for_reuse;
}

/// Without a walk. Each operand that is evaluated becomes a stream, so there are no more of those than instructions.
bool surely_fits(std::span<const Array> roots, std::size_t rank) {
  Footprint most;
  for (const Array& root : roots) most += root.node()->footprint;
  most.streams = most.instructions;
  return most.fits(rank);
}

class Lowering {
 public:
  Lowering(const Shape& shape, Pass& pass) : pass_(pass) {
    pass_.layout.rank = pass_.layout.kept_rank = static_cast<int>(shape.size());
    std::ranges::copy(shape, pass_.layout.extents.begin());
  }

  void add(Node& node) {
    const Recipe& recipe = node.recipe;
    Instruction instruction{recipe.op, node.dtype};
    if (recipe.op == Op::scalar) {
      instruction.operands[0] = static_cast<std::uint16_t>(pass_.scalars.size());
      pass_.scalars.push_back(recipe.bits);
    } else if (recipe.op == Op::progression) {
      instruction.operands[0] = static_cast<std::uint16_t>(pass_.scalars.size());
      pass_.scalars.append(*recipe.words);
    } else if (is_stream(recipe.op)) {
      instruction.operands[0] = add_stream(node);
    }
    for (int k = 0; k < op_info(recipe.op).arity; ++k) {
      const std::uint16_t operand = recipe.operands[k]->instruction;
      instruction.operands[k] = recipe.op == Op::where ? visible(operand) : operand;
    }
    node.instruction = append(instruction);
  }

  void add_output(const Node& node, Outputs outputs) {
    pass_.program.outputs.push_back(outputs == Outputs::stored ? visible(node.instruction) : node.instruction);
  }

 private:
  std::uint16_t append(const Instruction& instruction) {
    pass_.program.instructions.push_back(instruction);
    return static_cast<std::uint16_t>(pass_.program.instructions.size() - 1);
  }

  /// Only stores and `where` show a NaN's bits, so one fix there does for a whole chain of arithmetic.
  std::uint16_t visible(std::uint16_t value) {
    const Instruction source = pass_.program.instructions[value];
    const bool makes_no_nan = is_leaf(source.op) || source.op == Op::where ||
                              (source.op == Op::cast && !is_float(pass_.program.operand_type(source)));
    // Casts to the half types give the canonical NaN by themselves.
    return is_float(source.dtype) && !is_half(source.dtype) && !makes_no_nan
               ? append({Op::canonical, source.dtype, {value}})
               : value;
  }

  std::uint16_t add_stream(const Node& node) {
    Stream stream{.offset = node.recipe.offset,
                  .item_bytes = node.recipe.op == Op::load ? static_cast<int>(item_size(node.dtype)) : 0};
    const std::size_t skipped = pass_.layout.rank - node.shape.size();
    for (std::size_t axis = 0; axis < node.shape.size(); ++axis) {
      stream.strides[skipped + axis] = node.shape[axis] == 1 ? 0 : node.recipe.strides[axis];
    }
    pass_.layout.streams.push_back(stream);
    pass_.buffers.push_back(node.recipe.buffer);
    return static_cast<std::uint16_t>(pass_.buffers.size() - 1);
  }

  Pass& pass_;
};

}  // namespace

bool fit_together(std::span<const Array> roots, std::size_t rank) {
  const auto lock = lock_graph();
  return measure(roots).fits(rank);
}

bool reads_memory(const Array& array) {
  const auto lock = lock_graph();
  bool found = false;
  walk_graph(*array.node(), new_walk(), [&](const Node& node) { found = found || node.recipe.op == Op::load; });
  return found;
}

Shape distinct_shape(const Node& load) {
  Shape shape = load.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (load.recipe.strides[axis] == 0) shape[axis] = std::min<std::int64_t>(shape[axis], 1);
  }
  return shape;
}

bool reads_much_memory(const Array& array) {
  const auto lock = lock_graph();
  bool found = false;
  walk_graph(*array.node(), new_walk(), [&](const Node& node) {
    found = found || (node.recipe.op == Op::load && element_count(distinct_shape(node)) > array.size() / 16);
  });
  return found;
}

Array make_operation(Op op, DType dtype, Shape shape, std::span<const Array> operands) {
  std::array<const Array*, 3> addresses{};
  for (std::size_t k = 0; k < operands.size(); ++k) addresses[k] = &operands[k];
  return make_operation(op, dtype, std::move(shape), std::span(addresses).first(operands.size()));
}

Array make_operation(Op op, DType dtype, Shape shape, std::span<const Array* const> operands) {
  Recipe recipe{.op = op};
  const std::int64_t size = element_count(shape);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (is_cheaper_stored(*operands[k], size)) eval(*operands[k]);
    recipe.operands[k] = operands[k]->node();
  }
  const std::size_t rank = shape.size();
  Array result(std::make_shared<Node>(operands[0]->device(), dtype, std::move(shape), std::move(recipe)));
  // No other thread can see the new node yet.
  Footprint& footprint = result.node()->footprint;
  const auto measured_fits = [&] {
    const auto lock = lock_graph();
    footprint = measure({&result, 1});
    return footprint.fits(rank);
  };
  for (std::size_t k = 0; k < operands.size() && footprint.instructions > least_steps_stored_for_reuse; ++k) {
    if (!is_repeated_work(*operands[k])) continue;
    eval(*operands[k]);
    measured_fits();
  }
  if (!footprint.fits(rank) && !measured_fits()) {
    shrink_to_fit({&result, 1}, rank);
    measured_fits();
  }
  watch_inputs(result.node());
  return result;
}

Pass fuse(std::span<const Array> roots, const Shape& shape, Outputs outputs) {
  DeferredStreams deferred;
  Pass pass = fuse(roots, shape, outputs, deferred);
  store_streams(pass, deferred);
  return pass;
}

void store_streams(Pass& pass, const DeferredStreams& deferred) {
  for (const auto& [stream, node] : deferred) pass.buffers[stream] = recipe_of(*node).buffer;
}

Pass fuse(std::span<const Array> roots, const Shape& shape, Outputs outputs, DeferredStreams& deferred) {
  auto lock = lock_graph();
  // Measured afresh: once a shared operand is evaluated, it is one more buffer for the nodes that use it.
  while (!surely_fits(roots, shape.size()) && !measure(roots).fits(shape.size())) {
    lock.unlock();
    shrink_to_fit(roots, shape.size());
    lock.lock();
  }
  Pass pass;
  Lowering lowering(shape, pass);
  const std::uint64_t walk = new_walk();
  for (const Array& root : roots) {
    walk_graph(*root.node(), walk, [&](Node& node) {
      if (node.recipe.deferred) deferred.emplace_back(pass.buffers.size(), node.shared_from_this());
      lowering.add(node);
    });
    lowering.add_output(*root.node(), outputs);
  }
  return pass;
}

}  // namespace isobit
