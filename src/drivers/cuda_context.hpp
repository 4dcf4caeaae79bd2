#pragma once

#include <string>
#include <string_view>

#include "drivers/process_guard.hpp"
#include "vendor/cuda.hpp"

namespace isobit::drivers {

/// Throws `MemoryError` or `DeviceError` unless `result` is 0.
void check_call(vendor::CuResult result, std::string_view call, std::string_view device_name = "");

int cuda_driver_version();
int cuda_attribute(int device, int which);
/// 90 for sm_90.
int cuda_architecture(int device);

/// A hold on a device's primary context. That is the one which the runtime API and PyTorch use, so memory can be shared
/// with them.
class CudaContext {
 public:
  /// Leaves the calling thread's own context as it was.
  class Current {
   public:
    explicit Current(const CudaContext& context);
    ~Current();
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;

   private:
    const vendor::CudaApi& api_;
  };

  CudaContext(int its_device, std::string its_name);
  ~CudaContext();
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;

  [[nodiscard]] void* handle() const { return handle_; }

  void check(vendor::CuResult result, std::string_view call) const {
    if (result != 0) check_call(result, call, name);
  }

  /// After a fork, or the driver's shutdown at exit, there is nothing to do.
  template <class Work>
  void if_usable(const Work& work) const noexcept {
    if (process.in_forked_child() || api.cuCtxPushCurrent_v2(handle_) != 0) return;
    work();
    void* popped = nullptr;
    api.cuCtxPopCurrent_v2(&popped);
  }

  /// Runs `release` once queued work has ended, that of other libraries too: they may have been lent the memory.
  template <class Release>
  void clean_up(const Release& release) const noexcept {
    if_usable([&] {
      api.cuCtxSynchronize();
      release();
    });
  }

  const vendor::CudaApi& api = vendor::cuda_api();
  const ProcessGuard process;
  const int device;
  const std::string name;

 private:
  void* handle_ = nullptr;
};

}  // namespace isobit::drivers
