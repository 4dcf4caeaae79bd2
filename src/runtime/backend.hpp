#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "isobit/array.hpp"
#include "runtime/job.hpp"
#include "runtime/memory_pool.hpp"

namespace isobit {

class NativeQueue;
class StreamQueue;

/// One in-order queue on one device. Every member may be called from several threads.
class Backend {
 public:
  Backend(DeviceInfo info, std::shared_ptr<MemorySource> memory);
  virtual ~Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] MemoryPool& pool() const { return *pool_; }
  [[nodiscard]] virtual DeviceCounters counters() const;

  /// A small table that stays until many others have come. `make` is called unless `name` has one already.
  BufferPtr keep(const std::string& name, const std::function<BufferPtr()>& make);

  /// Fills the first `bytes` of a new buffer. `writer` has been called for the last time when this returns.
  virtual void upload(const Buffer& buffer, std::size_t bytes, const ChunkWriter& writer) = 0;
  virtual void download(const Buffer& buffer, std::size_t offset, std::size_t bytes, const ChunkReader& reader) = 0;

  virtual void submit(const Job& job) = 0;

  /// Submits a struct that `JobOf` accepts, and counts it as a pass.
  template <class Described>
  void queue(const Described& job) {
    ++passes_;
    submit(JobOf(job));
  }

  virtual void finish() = 0;

  /// False for the device of `estimate_work`, from which nothing can be fetched.
  [[nodiscard]] virtual bool has_values() const { return true; }

  /// Whether jobs can end in an elementwise program. See core/deferred.hpp.
  [[nodiscard]] virtual bool fuses_epilogues() const { return false; }

  /// Null on the CPU.
  [[nodiscard]] virtual NativeQueue* native_queue() { return nullptr; }

  /// Null unless work can go to other libraries' CUDA streams.
  [[nodiscard]] virtual StreamQueue* stream_queue() { return nullptr; }

 protected:
  /// The size of the pieces of a transfer.
  static constexpr std::size_t chunk_bytes = 8U << 20;

 private:
  static constexpr std::size_t most_kept_bytes = 8U << 20;

  std::atomic<std::uint64_t> passes_ = 0;
  DeviceInfo info_;
  std::shared_ptr<MemoryPool> pool_;
  std::map<std::string, BufferPtr> kept_;
  std::size_t kept_bytes_ = 0;
};

[[nodiscard]] inline ProfiledSpan transfer_span(Backend& backend, const char* name, std::size_t bytes) {
  return {backend, ProfileKind::transfer, [&] { return Work{name, static_cast<double>(bytes)}; }};
}

}  // namespace isobit
