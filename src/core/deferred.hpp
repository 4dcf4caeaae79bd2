#pragma once

#include <span>

#include "core/node.hpp"
#include "runtime/pass.hpp"

// A kernel such as a matrix product can hand its results straight to an elementwise program. So it waits, as a load
// that has no buffer yet, to see what reads it.

namespace isobit {

/// A pass, one of whose streams reads a deferred result in the order of the outputs.
struct Epilogue {
  const Pass& pass;
  std::size_t stream;
  std::span<const BufferPtr> outputs;
};

class Deferred {
 public:
  virtual ~Deferred() = default;

  /// Queues the work. Its row-major results go to `out` or through `epilogue`, whichever is set.
  virtual void queue(const Device& device, BufferPtr out, const Epilogue* epilogue) const = 0;
  /// Of the inputs that nothing else holds.
  [[nodiscard]] virtual double kept_bytes() const = 0;
};

/// A thread has one such array at a time, so that few inputs are kept for their sake: this starts the one before.
Array make_deferred(const Device& device, DType dtype, const Shape& shape, std::shared_ptr<const Deferred> work);

/// Queues the work of this thread's deferred array, if that is still held and on `device`. For calls that wait for
/// work, time it, or let others change its inputs.
void start_deferred(const Device& device);
/// The same on any device. If that fails, the array stays deferred, and tells whoever asks for its values.
void try_to_start_deferred();
/// Does so only if that lets go of inputs that outweigh it.
void release_deferred_inputs();
/// Leaves the node to a caller that is about to read it.
void claim_deferred(const Node& node);

/// Gives a deferred node its buffer, unless it has one by now.
void store_deferred(Node& node);
/// The same with a buffer that other work has filled.
void settle_deferred(Node& node, BufferPtr buffer);

/// Runs the pass of `root` as the epilogue of `node`, its one deferred input, if it suits. Returns whether it did. If
/// the root `stays_lazy`, it will read the node again.
bool runs_as_epilogue(const Array& root, bool stays_lazy, const NodePtr& node, Pass& pass, std::size_t stream,
                      const BufferPtr& output);

}  // namespace isobit
