#include "runtime/gpu/gpu_backend.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "runtime/gpu/pipeline.hpp"
#include "runtime/guest.hpp"
#include "runtime/native_queue.hpp"

namespace isobit::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::shared_ptr<Driver> driver, Tuning tuning, DiskCache disk)
      : Backend(driver->traits().info, driver),
        driver_(std::move(driver)),
        pacer_(*driver_),
        queue_{*this, *driver_, std::move(tuning), {*driver_, std::move(disk)}} {
    queue_.flag = new_flag(*this);
  }

  ~GpuBackend() override { release_retired(); }
  GpuBackend(const GpuBackend&) = delete;
  GpuBackend& operator=(const GpuBackend&) = delete;

  [[nodiscard]] DeviceCounters counters() const override {
    DeviceCounters counters = Backend::counters();
    counters.kernels_compiled = queue_.kernels.compiled();
    counters.kernels_from_disk = queue_.kernels.from_disk();
    counters.bytes_in_use -= queue_.flag->capacity;
    counters.peak_bytes_in_use -= queue_.flag->capacity;
    return counters;
  }

  void upload(const Buffer& buffer, std::size_t bytes, const ChunkWriter& writer) override {
    const std::lock_guard lock(staging_mutex_);
    const auto span = transfer_span(*this, "upload", bytes);
    for (std::size_t at = 0; at < bytes; at += chunk_bytes) {
      const std::size_t size = std::min(chunk_bytes, bytes - at);
      upload_slot_ = (upload_slot_ + 1) % staging_slots;
      writer({driver_->await_staging(upload_slot_, chunk_bytes), size});
      driver_->write(upload_slot_, buffer.handle, at, size);
    }
  }

  void download(const Buffer& buffer, std::size_t offset, std::size_t bytes, const ChunkReader& reader) override {
    const std::lock_guard lock(staging_mutex_);
    const auto span = transfer_span(*this, "download", bytes);
    const auto slot_of = [](std::size_t at) { return static_cast<int>(at / chunk_bytes % staging_slots); };
    const auto request = [&](std::size_t at) {
      if (at >= bytes) return;
      driver_->await_staging(slot_of(at), chunk_bytes);
      driver_->read(slot_of(at), buffer.handle, offset + at, std::min(chunk_bytes, bytes - at));
    };
    request(0);
    for (std::size_t at = 0; at < bytes; at += chunk_bytes) {
      request(at + chunk_bytes);
      reader({driver_->await_staging(slot_of(at), chunk_bytes), std::min(chunk_bytes, bytes - at)});
    }
  }

  void submit(const Job& job) override {
    const double effort = Guest::is_captured() ? 0 : pacer_.effort_of(job);
    const bool is_long = pacer_.is_long(effort);
    Pipeline pipeline(queue_, job, is_long ? &pacer_ : nullptr);
    job.add(pipeline);
    pipeline.submit();
    // A guest keeps its own pace, and a wait would leave the GPU idle for as long as the host then takes.
    if (!is_long && Guest::scope == nullptr) pacer_.queued(effort);
  }

  void finish() override {
    release_retired();
    driver_->finish();
  }

  [[nodiscard]] bool fuses_epilogues() const override { return true; }
  [[nodiscard]] StreamQueue* stream_queue() override { return driver_->stream_queue(); }
  [[nodiscard]] NativeQueue* native_queue() override { return driver_->native_queue(); }

 private:
  void release_retired() noexcept {
    if (NativeQueue* queue = driver_->native_queue()) queue->release_retired();
  }

  std::shared_ptr<Driver> driver_;
  Pacer pacer_;
  std::mutex staging_mutex_;
  int upload_slot_ = 0;
  Queue queue_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(std::shared_ptr<Driver> driver, Tuning tuning, DiskCache disk) {
  return std::make_shared<GpuBackend>(std::move(driver), std::move(tuning), std::move(disk));
}

}  // namespace isobit::gpu
