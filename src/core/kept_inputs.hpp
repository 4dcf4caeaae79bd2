#pragma once

#include <cstddef>
#include <functional>

#include "core/node.hpp"

// A lazy array keeps its inputs alive. That costs nothing while the program holds them too, and is what lets it fuse.
// Once it is their last holder and they are larger than it, it is better computed. So is a small view.

namespace isobit {

/// Whether to compute a node that is the last holder of so many bytes.
bool is_worth_computing(const Node& node, double input_bytes);

/// For each new lazy node or view.
void watch_inputs(const NodePtr& node);

/// Call it, with no lock held, before arrays take `bytes` more of a device's memory. It may compute lazy arrays there.
void release_kept_inputs(const Device& device, std::size_t bytes);

/// Computes the small views and lazy arrays that read a buffer, newest first, until `is_done`. It gives up where a copy
/// of `bytes` would be cheaper.
void store_small_readers(const Buffer& buffer, std::size_t bytes, const std::function<bool()>& is_done);

}  // namespace isobit
