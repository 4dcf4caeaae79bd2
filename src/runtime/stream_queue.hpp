#pragma once

#include <optional>
#include <string>

#include "isobit/sharing.hpp"

namespace isobit {

/// An in-order queue that moves between CUDA streams. Each thread chooses where its work goes; before work goes to
/// another stream than the last did, that stream is made to wait. So one pool serves all streams.
class StreamQueue {
 public:
  virtual ~StreamQueue() = default;

  /// The calling thread's choice.
  [[nodiscard]] virtual CudaStream stream() const = 0;
  /// The stream that the thread leaves may be destroyed afterwards.
  virtual void choose_stream(CudaStream stream) noexcept = 0;

  [[nodiscard]] virtual bool is_captured(CudaStream stream) const = 0;

  /// Moves the queue to the calling thread's stream, so that each waits for what the other holds now.
  virtual void join() = 0;

  /// Returns once nothing that is queued on `stream` from now on can overtake our work. Without one, once that work
  /// has ended.
  virtual void await_unless_on(std::optional<CudaStream> stream) noexcept = 0;

  /// For a GPU that holds work which will never end. Throws `DeviceError` with the reason, as does every later use of
  /// it on any queue. Nothing waits for it again.
  virtual void abandon(const std::string& reason) = 0;
  [[nodiscard]] virtual bool is_abandoned() const = 0;
};

}  // namespace isobit
