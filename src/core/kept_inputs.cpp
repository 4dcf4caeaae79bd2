#include "core/kept_inputs.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <vector>

#include "core/evaluate.hpp"
#include "core/graph_walk.hpp"
#include "isobit/error.hpp"
#include "runtime/guest.hpp"

namespace isobit {
namespace {

/// Less than this is not worth the time of a small call.
constexpr double least_saving = 32 << 10;
/// How much is allocated between two searches: at least, and for each node that the last one met.
constexpr std::int64_t least_interval = 8 << 20;
constexpr std::int64_t interval_per_node = 4 << 10;

/// Guarded by `lock_graph`.
struct Watched {
  std::vector<std::weak_ptr<Node>> nodes;
  std::size_t prune_at = 16;
};

Watched& watched() {
  static auto& all = *new Watched;
  return all;
}

std::atomic<bool> any_watched = false;
std::atomic<std::int64_t> until_search = least_interval;

/// A view of memory that another library shares must go on showing it.
bool may_let_go(const Node& node) {
  const BufferPtr& buffer = node.recipe.buffer;
  return !buffer || (buffer->sharing == Sharing::none && is_worth_computing(node, node.input_bytes));
}

/// The watched nodes that are still lazy, or small views. Each handle is one more owner of its node.
std::vector<NodePtr> holders_of_inputs() {
  std::vector<NodePtr> holders;
  // A handle may turn out to be the last, and no node may end under the lock.
  std::vector<NodePtr> others;
  const auto lock = lock_graph();
  holders.reserve(watched().nodes.size());
  others.reserve(watched().nodes.size());
  std::erase_if(watched().nodes, [&](const std::weak_ptr<Node>& entry) {
    NodePtr node = entry.lock();
    const bool stays = node && may_let_go(*node);
    (stays ? holders : others).push_back(std::move(node));
    return !stays;
  });
  any_watched = !holders.empty();
  return holders;
}

/// Those that the program holds, and whose share of the buffers that only lazy arrays hold outweighs them. Counts of
/// owners may change meanwhile, which at worst computes an array early or late.
std::vector<Array> worth_computing(const std::vector<NodePtr>& nodes, const Device& device) {
  const auto lock = lock_graph();
  std::unordered_map<const Node*, long> uses;
  std::vector<const NodePtr*> loads;
  const std::uint64_t walk = new_walk();
  for (const NodePtr& root : nodes) {
    walk_graph(*root, walk, [&](const Node& node) {
      for (const NodePtr& operand : node.recipe.operands) {
        if (operand && ++uses[operand.get()] == 1 && operand->recipe.op == Op::load) loads.push_back(&operand);
      }
    });
  }
  until_search = std::max(least_interval, interval_per_node * std::ssize(uses));

  std::unordered_map<const Buffer*, long> hidden_loads;
  for (const NodePtr* load : loads) {
    if (load->use_count() == uses[load->get()]) ++hidden_loads[(*load)->recipe.buffer.get()];
  }
  for (const NodePtr& root : nodes) {
    if (root->recipe.buffer) ++hidden_loads[root->recipe.buffer.get()];
  }
  std::vector<std::pair<const NodePtr*, std::vector<const Buffer*>>> holders;
  std::unordered_map<const Buffer*, int> holder_counts;
  for (const NodePtr& root : nodes) {
    if (root->device != device || root.use_count() - 1 <= uses[root.get()]) continue;
    std::vector<const Buffer*>& kept = holders.emplace_back(&root, std::vector<const Buffer*>()).second;
    walk_graph(*root, new_walk(), [&](const Node& node) {
      const BufferPtr& buffer = node.recipe.buffer;
      if (!buffer || buffer.use_count() != hidden_loads[buffer.get()]) return;
      if (std::ranges::find(kept, buffer.get()) != kept.end()) return;
      kept.push_back(buffer.get());
      ++holder_counts[buffer.get()];
    });
  }

  std::vector<Array> chosen;
  for (const auto& [root, kept] : holders) {
    double share = 0;
    for (const Buffer* buffer : kept) share += static_cast<double>(buffer->capacity) / holder_counts[buffer];
    if (is_worth_computing(**root, share)) chosen.emplace_back(*root);
  }
  return chosen;
}

}  // namespace

bool is_worth_computing(const Node& node, double input_bytes) {
  if (input_bytes < least_saving) return false;
  const double own = static_cast<double>(element_count(node.shape)) * static_cast<double>(item_size(node.dtype));
  return input_bytes >= std::max(1.5 * own, own + least_saving);
}

void watch_inputs(const NodePtr& node) {
  // A search on another thread must not compute it.
  if (Guest::scope != nullptr || !is_worth_computing(*node, node->input_bytes)) return;
  const auto lock = lock_graph();
  Watched& all = watched();
  if (all.nodes.size() >= all.prune_at) {
    std::erase_if(all.nodes, [](const std::weak_ptr<Node>& entry) { return entry.expired(); });
    all.prune_at = 2 * all.nodes.size() + 16;
  }
  all.nodes.emplace_back(node);
  any_watched.store(true, std::memory_order_relaxed);
}

void store_small_readers(const Buffer& buffer, std::size_t bytes, const std::function<bool()>& is_done) {
  constexpr std::int64_t bytes_per_visit = 1 << 10;
  auto budget = static_cast<std::int64_t>(bytes);
  for (std::size_t at = SIZE_MAX; (budget -= bytes_per_visit) > 0 && !is_done();) {
    NodePtr node;
    bool reads = false;
    auto lock = lock_graph();
    at = std::min(at, watched().nodes.size());
    if (at == 0) return;
    node = watched().nodes[--at].lock();
    if (node) walk_graph(*node, new_walk(), [&](const Node& one) { reads |= one.recipe.buffer.get() == &buffer; });
    lock.unlock();
    if (reads) budget -= static_cast<std::int64_t>(byte_count(node->shape, node->dtype));
    if (reads && budget > 0) store_apart(Array(node));
  }
}

void release_kept_inputs(const Device& device, std::size_t bytes) {
  if (!any_watched.load(std::memory_order_relaxed) || Guest::scope != nullptr) return;
  const auto taken = static_cast<std::int64_t>(std::min<std::size_t>(bytes, 1UL << 40));
  if (until_search.fetch_sub(taken) > taken) return;
  // Computing allocates in turn.
  thread_local bool is_searching = false;
  if (std::exchange(is_searching, true)) return;
  const std::unique_ptr<bool, void (*)(bool*)> ends_search(&is_searching, [](bool* flag) { *flag = false; });

  const std::vector<Array> arrays = worth_computing(holders_of_inputs(), device);
  for (const Array& array : arrays) {
    try {
      store_apart(array);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it stays lazy, and tells whoever asks for its values.
    }
  }
}

}  // namespace isobit
