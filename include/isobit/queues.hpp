#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "isobit/array.hpp"

// Overlap of transfers and computing: several queues on one device, events between them, and pinned host memory.

namespace isobit {

class QueueMark;

/// A new handle on the same device: an in-order queue of its own, whose work may overlap that of the others. Keep it,
/// since it also has its own pool and kernels. `Array::to` moves an array between the handles of one GPU without a
/// copy, and makes the target wait for the values.
Device another_queue(const Device& device);

/// A point in a device's queue. Elementwise operations are lazy, so `eval` those that it should follow.
class Event {
 public:
  explicit Event(const Device& device);

  [[nodiscard]] const Device& device() const { return device_; }

  /// Whether the work before it has ended.
  [[nodiscard]] bool is_done() const;
  void wait() const;
  /// Makes the work that `other` gets from now on wait for this point. The host waits only across APIs.
  void precede(const Device& other) const;
  /// Waits for both, which must be of one device, and gives the time between them by its clock.
  [[nodiscard]] double seconds_since(const Event& earlier) const;

 private:
  Device device_;
  std::shared_ptr<const QueueMark> mark_;
};

/// Host memory that a GPU reads and writes directly, at the full speed of the bus and while the host goes on. Copies
/// and slices share the memory. It knows which of its bytes are in transfer, and waits for those alone.
class PinnedMemory {
 public:
  /// The content is unspecified. Pinning is slow, so reuse it. For the CPU it is ordinary memory.
  explicit PinnedMemory(std::size_t size, const Device& device = Device::preferred());
  /// Pins the caller's memory, which must outlive this and its slices. OpenCL cannot, and copies it at its usual speed.
  explicit PinnedMemory(std::span<std::byte> memory, const Device& device = Device::preferred());

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] PinnedMemory slice(std::size_t offset, std::size_t size) const;

  /// Waits for the transfers of these bytes. Ask again after queuing another.
  [[nodiscard]] std::span<std::byte> bytes() const;

  template <Element T>
  [[nodiscard]] std::span<T> values() const {
    return {reinterpret_cast<T*>(aligned_bytes(sizeof(T))), size_ / sizeof(T)};
  }

 private:
  struct Block;
  friend Array upload(const PinnedMemory& source, const Shape& shape, DType dtype, const Device& device);
  friend void download(const Array& array, const PinnedMemory& destination);

  [[nodiscard]] std::byte* aligned_bytes(std::size_t item) const;

  std::shared_ptr<Block> block_;
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
};

/// Queues a copy of row-major elements, which must fill `source`, and returns at once.
Array upload(const PinnedMemory& source, const Shape& shape, DType dtype, const Device& device = Device::preferred());

/// Queues a copy of the elements in row-major order, which must fill `destination`, and returns at once.
void download(const Array& array, const PinnedMemory& destination);

}  // namespace isobit
