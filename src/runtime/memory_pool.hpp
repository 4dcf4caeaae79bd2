#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace isobit {

/// A host address, a CUDA device address, or a cl_mem.
using MemoryHandle = void*;

/// Kernels load up to this many bytes at once, and judge alignment by the offset from the start of a buffer.
inline constexpr std::size_t buffer_alignment = 16;

/// Where a pool gets memory.
class MemorySource {
 public:
  virtual ~MemorySource() = default;
  /// Null if there is too little memory.
  virtual MemoryHandle allocate(std::size_t bytes) = 0;
  virtual void release(MemoryHandle memory, std::size_t bytes) noexcept = 0;
  /// Makes work that is queued from now on wait for what other libraries have queued.
  virtual void follow_other_libraries() noexcept {}
  /// Whether a thread of ours may release memory unasked. A GPU's driver would wait for the device, break another
  /// library's graph capture, or be gone already at exit.
  [[nodiscard]] virtual bool releases_at_any_time() const { return false; }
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
///
/// As much may lie idle as is in use. Beyond that, room is made for sizes that are asked for again soon after they were
/// released, as a loop's temporaries are, for as long as they stay in demand.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  /// Never keeps more than a quarter of `device_bytes` idle.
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
  struct Idle {
    MemoryHandle handle;
    std::chrono::milliseconds since;
  };
  using IdleBlocks = std::multimap<std::size_t, Idle>;

  void give_back(const Buffer& buffer) noexcept;
  void note_miss(std::size_t capacity);
  [[nodiscard]] std::uint64_t usual_idle_bytes() const;
  /// Releases the oldest blocks, if too many lie idle or they have for too long. Gives up the lock.
  void trim(std::unique_lock<std::mutex> lock) noexcept;
  IdleBlocks take_surplus();
  void start_trimming_unasked();
  void reclaim_lent_blocks();

  std::shared_ptr<MemorySource> source_;
  std::string device_name_;
  std::uint64_t device_bytes_;
  bool exact_sizes_ = false;
  IdleBlocks idle_;
  /// Freed blocks that were lent. They count as idle.
  IdleBlocks returned_;
  /// The sizes that were released lately for lack of room, and when.
  std::multimap<std::size_t, std::chrono::milliseconds> evicted_;
  std::uint64_t extra_room_ = 0;
  std::chrono::milliseconds next_trim_{};
  /// A forked child may inherit this without the thread, and then trims as a GPU's pool does: when a block is freed.
  bool is_trimmed_unasked_ = false;
  std::uint64_t returned_bytes_ = 0;
  std::uint64_t idle_bytes_ = 0;
  std::uint64_t bytes_in_use_ = 0;
  std::uint64_t peak_bytes_in_use_ = 0;
};

}  // namespace isobit
