#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace isobit {

/// A host address, a CUDA device address, or a cl_mem.
using MemoryHandle = void*;

/// Where a pool gets memory.
class MemorySource {
 public:
  virtual ~MemorySource() = default;
  /// Null if there is too little memory.
  virtual MemoryHandle allocate(std::size_t bytes) = 0;
  virtual void release(MemoryHandle memory, std::size_t bytes) noexcept = 0;
  /// Makes work that is queued from now on wait for what other libraries have queued.
  virtual void follow_other_libraries() noexcept {}
};

enum class Sharing : std::uint8_t {
  none,
  /// Ours, and other libraries may have queued work on it.
  lent,
  /// Not from a pool.
  borrowed,
};

/// A block that returns to its pool with its last owner.
struct Buffer {
  MemoryHandle handle;
  std::size_t capacity;
  mutable std::atomic<Sharing> sharing = Sharing::none;
};
using BufferPtr = std::shared_ptr<const Buffer>;

/// Keeps freed blocks for reuse. A device is one in-order queue, so a block can be reused while work that reads it is
/// still queued.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  /// Keeps at most a quarter of `device_bytes` idle.
  MemoryPool(std::shared_ptr<MemorySource> source, std::string device_name, std::uint64_t device_bytes);
  ~MemoryPool();
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  /// Throws `MemoryError` if the source refuses even after all idle blocks have gone back to it.
  BufferPtr allocate(std::size_t bytes);
  void release_idle() noexcept;
  /// Once freed, the block is reused only behind the work that other libraries had queued by then.
  static void mark_lent(const Buffer& buffer);
  /// Stops rounding sizes up. Call it before the pool is shared.
  void use_exact_sizes() { exact_sizes_ = true; }

  [[nodiscard]] std::uint64_t bytes_in_use() const;
  [[nodiscard]] std::uint64_t peak_bytes_in_use() const;

 private:
  void give_back(const Buffer& buffer) noexcept;
  void reclaim_lent_blocks();

  std::shared_ptr<MemorySource> source_;
  std::string device_name_;
  std::uint64_t device_bytes_;
  bool exact_sizes_ = false;
  std::multimap<std::size_t, MemoryHandle> idle_;
  /// Freed blocks that were lent. They count as idle.
  std::multimap<std::size_t, MemoryHandle> returned_;
  std::uint64_t returned_bytes_ = 0;
  std::uint64_t idle_bytes_ = 0;
  std::uint64_t bytes_in_use_ = 0;
  std::uint64_t peak_bytes_in_use_ = 0;
};

}  // namespace isobit
