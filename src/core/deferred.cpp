#include "core/deferred.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <utility>

#include "core/evaluate.hpp"
#include "core/graph_walk.hpp"
#include "core/kept_inputs.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

/// Beyond these, a program has too many arguments to share a kernel, or is faster in one of its own.
constexpr std::size_t most_epilogue_streams = 4;
constexpr std::size_t most_epilogue_scalars = 16;
constexpr int most_epilogue_axes = 4;
constexpr int dearest_epilogue = 120;

thread_local std::weak_ptr<Node> latest_deferred;
/// Spares programs that never defer the lookup of that, which is a good part of a small call.
std::atomic<bool> any_deferred = false;

NodePtr latest() { return any_deferred.load(std::memory_order_relaxed) ? latest_deferred.lock() : nullptr; }

std::shared_ptr<const Deferred> work_of(const Node& node) {
  const auto lock = lock_graph();
  return node.recipe.deferred;
}

bool reads_in_order(const Layout& layout, const Stream& stream) {
  std::int64_t expected = 1;
  for (int axis = layout.rank; axis-- > 0; expected *= layout.extents[axis]) {
    if (layout.extents[axis] != 1 && stream.strides[axis] != expected) return false;
  }
  return true;
}

/// Whether anything but `root` can reach `node`, of which the caller holds one handle. Counts of owners may change
/// meanwhile, which at worst computes it twice or stores it in vain.
bool is_held_elsewhere(Node& root, const Node& node) {
  struct Use {
    long in_graph = 0;
    long owners = 0;
    bool leads_to_node = false;
  };
  std::unordered_map<const Node*, Use> uses{{&node, {.in_graph = 1, .leads_to_node = true}}};
  const auto lock = lock_graph();
  walk_graph(root, new_walk(), [&](const Node& user) {
    for (const NodePtr& operand : user.recipe.operands) {
      if (!operand) continue;
      Use& use = uses[operand.get()];
      ++use.in_graph;
      use.owners = operand.use_count();
      uses[&user].leads_to_node |= use.leads_to_node;
    }
  });
  return std::ranges::any_of(uses, [](const auto& entry) {
    return entry.second.leads_to_node && entry.second.owners > entry.second.in_graph;
  });
}

}  // namespace

Array make_deferred(const Device& device, DType dtype, const Shape& shape, std::shared_ptr<const Deferred> work) {
  try_to_start_deferred();
  Array array = make_array(device, dtype, shape,
                           {.op = Op::load, .deferred = std::move(work), .strides = row_major_strides(shape)});
  array.node()->input_bytes = static_cast<double>(byte_count(shape, dtype));
  any_deferred.store(true, std::memory_order_relaxed);
  latest_deferred = array.node();
  return array;
}

void start_deferred(const Device& device) {
  const NodePtr node = latest();
  if (node && node->device == device) store_deferred(*node);
}

void try_to_start_deferred() {
  try {
    if (const NodePtr node = latest()) store_deferred(*node);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void release_deferred_inputs() {
  const NodePtr node = latest();
  const std::shared_ptr<const Deferred> work = node ? work_of(*node) : nullptr;
  if (work && is_worth_computing(*node, work->kept_bytes())) try_to_start_deferred();
}

void claim_deferred(const Node& node) {
  if (latest_deferred.lock().get() == &node) latest_deferred.reset();
}

/// Two threads may both get here. They have the same bits, and the first one's stay.
void settle_deferred(Node& node, BufferPtr buffer) {
  // The inputs go back to the pool, which has a lock of its own, so they outlast this one.
  std::shared_ptr<const Deferred> work;
  const auto lock = lock_graph();
  work.swap(node.recipe.deferred);
  if (work) node.recipe.buffer.swap(buffer);
}

void store_deferred(Node& node) {
  claim_deferred(node);
  const std::shared_ptr<const Deferred> work = work_of(node);
  if (!work) return;
  BufferPtr buffer = allocate_for(node.device, node.shape, node.dtype);
  // To make room, lazy arrays may have been computed, and this one with them.
  if (!work_of(node)) return;
  work->queue(node.device, buffer, nullptr);
  settle_deferred(node, std::move(buffer));
}

bool runs_as_epilogue(const Array& root, bool stays_lazy, const NodePtr& node, Pass& pass, std::size_t stream,
                      const BufferPtr& output) {
  const Layout& layout = pass.layout;
  const std::shared_ptr<const Deferred> work = work_of(*node);
  if (!work || root.node() == node || root.size() != element_count(node->shape) ||
      !reads_in_order(layout, layout.streams[stream]) || layout.streams.size() > most_epilogue_streams ||
      pass.scalars.size() > most_epilogue_scalars || layout.rank > most_epilogue_axes ||
      pass.program.cost() > dearest_epilogue) {
    return false;
  }
  std::vector<BufferPtr> outputs{output};
  if (stays_lazy || is_held_elsewhere(*root.node(), *node)) {
    const auto loads_it = [&](const Instruction& step) { return step.op == Op::load && step.operands[0] == stream; };
    auto& instructions = pass.program.instructions;
    pass.program.outputs.push_back(
        static_cast<std::uint16_t>(std::ranges::find_if(instructions, loads_it) - instructions.begin()));
    outputs.push_back(allocate_for(node->device, node->shape, node->dtype));
  }
  const Epilogue epilogue{pass, stream, outputs};
  work->queue(node->device, nullptr, &epilogue);
  if (outputs.size() > 1) settle_deferred(*node, outputs[1]);
  return true;
}

void Device::finish() const {
  start_deferred(*this);
  backend().finish();
}

}  // namespace isobit
