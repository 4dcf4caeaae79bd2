#pragma once

#include "isobit/sharing.hpp"
#include "runtime/memory_pool.hpp"

namespace isobit {

/// The calling thread's `GuestScope`, as the library sees it.
struct Guest {
  static constinit thread_local const GuestScope* scope;

  /// Null unless the scope is on this queue.
  static BufferPtr allocate(const Backend& backend, const Shape& shape, DType dtype);

  /// Whether its work becomes part of a CUDA graph, and so runs only later, perhaps beside other work of ours.
  static bool is_captured() { return scope != nullptr && scope->is_captured_; }
};

}  // namespace isobit
