#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/gpu/gpu_backend.hpp"

namespace isobit::test {

/// A real driver with other traits, other source or other results.
class AlteredDriver final : public gpu::Driver {
 public:
  explicit AlteredDriver(std::shared_ptr<gpu::Driver> real) : claimed(real->traits()), real_(std::move(real)) {}

  [[nodiscard]] const gpu::Traits& traits() const override { return claimed; }
  MemoryHandle allocate(std::size_t bytes) override { return real_->allocate(bytes); }
  void release(MemoryHandle memory, std::size_t bytes) noexcept override { real_->release(memory, bytes); }
  std::byte* await_staging(int slot, std::size_t bytes) override {
    staging_bytes_ = bytes;
    return real_->await_staging(slot, bytes);
  }
  void write(int slot, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    real_->write(slot, memory, offset, bytes);
  }
  void read(int slot, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    real_->read(slot, memory, offset, bytes);
    if (on_download) on_download({real_->await_staging(slot, staging_bytes_), bytes});
  }
  gpu::CompiledKernel compile(const std::string& source) override {
    std::string altered = source;
    if (!replaced.empty()) altered.replace(altered.find(replaced), replaced.size(), replacement);
    if (const std::lock_guard lock(mutex_); on_compile) on_compile(altered);
    return real_->compile(altered);
  }
  gpu::KernelHandle load(const std::string& binary) override { return real_->load(binary); }
  void launch(gpu::KernelHandle kernel, gpu::Grid grid, std::span<const MemoryHandle> buffers,
              std::span<const std::int64_t> words) override {
    real_->launch(kernel, grid, buffers, words);
  }
  [[nodiscard]] gpu::TensorMap tensor_map(const gpu::BoxedTensor& tensor) const override {
    return real_->tensor_map(tensor);
  }
  void finish() override { real_->finish(); }

  gpu::Traits claimed;
  std::string replaced;
  std::string replacement;
  std::function<void(std::string& source)> on_compile;
  std::function<void(std::span<std::byte>)> on_download;

 private:
  std::mutex mutex_;
  std::shared_ptr<gpu::Driver> real_;
  std::size_t staging_bytes_ = 0;
};

inline Device device_of(const std::shared_ptr<AlteredDriver>& driver) {
  return Device(gpu::make_backend(driver, {}, gpu::DiskCache("")));
}

}  // namespace isobit::test
