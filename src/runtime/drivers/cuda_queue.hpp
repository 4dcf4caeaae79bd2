#pragma once

#include <atomic>
#include <mutex>
#include <string_view>

#include "isobit/sharing.hpp"
#include "runtime/vendor/cuda.hpp"

namespace isobit::drivers {

/// The bookkeeping behind `StreamQueue`. Members that call CUDA need the context to be current.
class CudaQueue {
 public:
  /// The right to queue one piece of work. It is refused on a stream that is being captured, where the work would not
  /// run, and the graph would refer to memory that the pool hands out again.
  class Turn {
   public:
    explicit Turn(CudaQueue& queue);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    [[nodiscard]] void* stream() const;

   private:
    CudaQueue& queue_;
    std::lock_guard<std::mutex> lock_;
  };

  void create(void* context, std::string_view device_name);
  void destroy() noexcept;

  /// The calling thread's stream: our own, unless it chose another.
  [[nodiscard]] CudaStream chosen() const;
  void choose(CudaStream stream);

  /// Whether `stream` outlives any use that we make of it. Others need `leave`.
  [[nodiscard]] bool is_permanent(CudaStream stream) const;
  /// Notes how far `stream` has come, so that it need not be named again.
  void leave(CudaStream stream) noexcept;

  /// Notes that others know our own stream, and so may begin a capture on it.
  void publish() const noexcept { is_published_.store(true, std::memory_order_relaxed); }

  /// Whether a turn now would have nothing to wait for.
  [[nodiscard]] bool is_joined();

  /// Whether our last work went to `stream`.
  [[nodiscard]] bool ends_on(CudaStream stream);

  /// Makes the next work wait for all that the context then holds, on any stream.
  void follow_context() noexcept { follows_context_ = true; }

  /// Spares launches on the usual streams the question to the driver.
  [[nodiscard]] bool may_be_captured(CudaStream stream) const;
  [[nodiscard]] bool is_captured(CudaStream stream) const noexcept;

 private:
  void record_last() noexcept;
  void move_to(CudaStream stream);
  void wait_for_context(CudaStream stream);

  const vendor::CudaApi& api_ = vendor::cuda_api();
  void* context_ = nullptr;
  std::string_view device_name_;
  CudaStream own_ = 0;
  void* event_ = nullptr;
  std::atomic<bool> follows_context_ = false;
  mutable std::atomic<bool> is_published_ = false;

  std::mutex mutex_;
  CudaStream last_ = 0;
  /// Whether `event_` marks the end of our work on `last_`.
  bool last_is_recorded_ = false;
};

}  // namespace isobit::drivers
