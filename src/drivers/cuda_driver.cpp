#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdlib>

#include "drivers/drivers.hpp"
#include "drivers/process_guard.hpp"
#include "isobit/error.hpp"
#include "vendor/cuda.hpp"
#include "vendor/nvrtc.hpp"

namespace isobit::drivers {
namespace {

using namespace vendor;

void check_call(CuResult result, std::string_view call, std::string_view device_name = "") {
  if (result == 0) return;
  const std::string message =
      fmt::format("{}{}{} failed: {}", device_name, device_name.empty() ? "" : ": ", call, cuda_api().describe(result));
  if (result == cu_out_of_memory) throw MemoryError(message);
  throw DeviceError(message);
}

int driver_version() {
  int version = 0;
  check_call(cuda_api().cuDriverGetVersion(&version), "cuDriverGetVersion");
  return version;
}

int device_at(std::size_t index) {
  int device = 0;
  check_call(cuda_api().cuDeviceGet(&device, static_cast<int>(index)), "cuDeviceGet");
  return device;
}

int attribute(int device, int which) {
  int value = 0;
  check_call(cuda_api().cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
  return value;
}

int architecture(int device) {
  return 10 * attribute(device, cu_capability_major) + attribute(device, cu_capability_minor);
}

DeviceInfo describe_device(std::size_t index) {
  const int device = device_at(index);
  std::array<char, 256> model{};
  std::size_t memory = 0;
  check_call(cuda_api().cuDeviceGetName(model.data(), model.size() - 1, device), "cuDeviceGetName");
  check_call(cuda_api().cuDeviceTotalMem_v2(&memory, device), "cuDeviceTotalMem");
  return {.name = fmt::format("cuda:{}", index),
          .model = model.data(),
          .software = fmt::format("sm_{}, CUDA {}.{} driver", architecture(device), driver_version() / 1000,
                                  driver_version() % 1000 / 10),
          .is_gpu = true,
          .compute_units = attribute(device, cu_multiprocessor_count),
          .memory_bytes = memory};
}

class CudaDriver final : public gpu::Driver {
 public:
  explicit CudaDriver(std::size_t index)
      : device_(device_at(index)), nvrtc_(architecture(device_), driver_version() / 1000) {
    traits_.info = describe_device(index);
    traits_.info.software += ", NVRTC " + nvrtc_.version();
    traits_.prelude = "dialect/prelude_cuda.h";
    traits_.compiler_identity = traits_.info.software + ' ' + nvrtc_.options();
    traits_.max_group = attribute(device_, cu_max_threads_per_block);
    traits_.local_bytes = attribute(device_, cu_max_shared_memory_per_block);
    traits_.fast_f64 = attribute(device_, cu_f32_to_f64_ratio) <= 4;
    // The primary context is the one that the runtime API and PyTorch use, so memory can be shared with them.
    check(api_.cuDevicePrimaryCtxRetain(&context_, device_), "cuDevicePrimaryCtxRetain");
    try {
      const CurrentContext scope(*this);
      check(api_.cuStreamCreate(&stream_, cu_stream_non_blocking), "cuStreamCreate");
    } catch (...) {
      api_.cuDevicePrimaryCtxRelease_v2(device_);
      throw;
    }
  }

  ~CudaDriver() override {
    clean_up([&] {
      for (const Slot& slot : slots_) {
        if (slot.memory != nullptr) api_.cuMemFreeHost(slot.memory);
        if (slot.event != nullptr) api_.cuEventDestroy_v2(slot.event);
      }
      for (void* module : modules_) api_.cuModuleUnload(module);
      api_.cuStreamDestroy_v2(stream_);
    });
    if (!process_.in_forked_child()) api_.cuDevicePrimaryCtxRelease_v2(device_);
  }

  [[nodiscard]] const gpu::Traits& traits() const override { return traits_; }

  MemoryHandle allocate(std::size_t bytes) override {
    const CurrentContext scope(*this);
    CuPointer pointer = 0;
    const CuResult result = api_.cuMemAlloc_v2(&pointer, bytes);
    if (result == cu_out_of_memory) return nullptr;
    check(result, "cuMemAlloc");
    return std::bit_cast<MemoryHandle>(pointer);
  }

  void release(MemoryHandle memory, std::size_t /*bytes*/) noexcept override {
    clean_up([&] { api_.cuMemFree_v2(std::bit_cast<CuPointer>(memory)); });
  }

  std::byte* await_staging(int index, std::size_t bytes) override {
    const CurrentContext scope(*this);
    Slot& slot = slots_.at(index);
    if (slot.event == nullptr) check(api_.cuEventCreate(&slot.event, cu_event_disable_timing), "cuEventCreate");
    if (slot.memory == nullptr) check(api_.cuMemAllocHost_v2(&slot.memory, bytes), "cuMemAllocHost");
    check(api_.cuEventSynchronize(slot.event), "cuEventSynchronize");
    return static_cast<std::byte*>(slot.memory);
  }

  void write(int index, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    const CurrentContext scope(*this);
    const Slot& slot = slots_.at(index);
    check(api_.cuMemcpyHtoDAsync_v2(std::bit_cast<CuPointer>(memory) + offset, slot.memory, bytes, stream_),
          "cuMemcpyHtoDAsync");
    check(api_.cuEventRecord(slot.event, stream_), "cuEventRecord");
  }

  void read(int index, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    const CurrentContext scope(*this);
    const Slot& slot = slots_.at(index);
    check(api_.cuMemcpyDtoHAsync_v2(slot.memory, std::bit_cast<CuPointer>(memory) + offset, bytes, stream_),
          "cuMemcpyDtoHAsync");
    check(api_.cuEventRecord(slot.event, stream_), "cuEventRecord");
  }

  gpu::CompiledKernel compile(const std::string& source) override {
    gpu::CompiledKernel kernel{.binary = nvrtc_.compile(source)};
    check(load_module(kernel.binary, kernel.handle), "cuModuleLoadData");
    return kernel;
  }

  gpu::KernelHandle load(const std::string& binary) override {
    gpu::KernelHandle kernel = nullptr;
    return load_module(binary, kernel) == 0 ? kernel : nullptr;
  }

  void launch(gpu::KernelHandle kernel, gpu::Grid grid, std::span<const MemoryHandle> buffers,
              std::span<const std::int64_t> words) override {
    parameters_.clear();
    for (const MemoryHandle& buffer : buffers)
      parameters_.push_back(static_cast<void*>(const_cast<MemoryHandle*>(&buffer)));
    parameters_.push_back(const_cast<std::int64_t*>(words.data()));
    const CurrentContext scope(*this);
    if (overlaps_launches_) {
      const CuLaunchAttribute overlap{cu_launch_overlapped, {1}};
      const CuLaunchConfig config{{static_cast<unsigned>(grid.x), static_cast<unsigned>(grid.y), 1},
                                  {static_cast<unsigned>(grid.group), 1, 1},
                                  0,
                                  stream_,
                                  &overlap,
                                  1};
      check(api_.cuLaunchKernelEx(&config, kernel, parameters_.data(), nullptr), "cuLaunchKernelEx");
      return;
    }
    check(api_.cuLaunchKernel(kernel, static_cast<unsigned>(grid.x), static_cast<unsigned>(grid.y), 1, grid.group, 1, 1,
                              0, stream_, parameters_.data(), nullptr),
          "cuLaunchKernel");
  }

  void finish() override {
    const CurrentContext scope(*this);
    check(api_.cuStreamSynchronize(stream_), "cuStreamSynchronize");
  }

 private:
  /// Leaves the calling thread's own context as it was.
  class CurrentContext {
   public:
    explicit CurrentContext(const CudaDriver& driver) : api_(driver.api_) {
      driver.process_.check(driver.traits_.info.name);
      driver.check(api_.cuCtxPushCurrent_v2(driver.context_), "cuCtxPushCurrent");
    }
    ~CurrentContext() {
      void* popped = nullptr;
      api_.cuCtxPopCurrent_v2(&popped);
    }
    CurrentContext(const CurrentContext&) = delete;
    CurrentContext& operator=(const CurrentContext&) = delete;

   private:
    const CudaApi& api_;
  };

  struct Slot {
    void* memory = nullptr;
    void* event = nullptr;
  };

  void check(CuResult result, std::string_view call) const { check_call(result, call, traits_.info.name); }

  /// Runs `release` once queued work has ended. After a fork, or the driver's shutdown at exit, there is nothing to do.
  template <class Release>
  void clean_up(const Release& release) noexcept {
    if (process_.in_forked_child() || api_.cuCtxPushCurrent_v2(context_) != 0) return;
    api_.cuStreamSynchronize(stream_);
    release();
    void* popped = nullptr;
    api_.cuCtxPopCurrent_v2(&popped);
  }

  CuResult load_module(const std::string& binary, gpu::KernelHandle& kernel) {
    const CurrentContext scope(*this);
    void* module = nullptr;
    if (const CuResult result = api_.cuModuleLoadData(&module, binary.data()); result != 0) return result;
    modules_.push_back(module);
    return api_.cuModuleGetFunction(&kernel, module, "ib_main");
  }

  const CudaApi& api_ = cuda_api();
  ProcessGuard process_;
  int device_;
  Nvrtc nvrtc_;
  gpu::Traits traits_;
  /// Hides the gap between kernels, which wait for their predecessors themselves (IB_BEGIN).
  bool overlaps_launches_ = api_.cuLaunchKernelEx != nullptr && architecture(device_) >= 90;
  void* context_ = nullptr;
  void* stream_ = nullptr;
  std::array<Slot, gpu::staging_slots> slots_;
  std::vector<void*> modules_;
  std::vector<void*> parameters_;
};

}  // namespace

std::vector<DeviceInfo> list_cuda_devices() {
  const CudaApi& api = cuda_api();
  const CuResult result = api.cuInit(0);
  if (result == cu_stub_library) {
    throw DeviceError(
        "the libcuda.so.1 that was loaded is the toolkit's stub; take its stubs folder off LD_LIBRARY_PATH");
  }
  int count = 0;
  if (result != cu_no_device) {
    check_call(result, "cuInit");
    check_call(api.cuDeviceGetCount(&count), "cuDeviceGetCount");
  }
  if (count == 0) {
    const char* mask = std::getenv("CUDA_VISIBLE_DEVICES");
    throw DeviceError(mask == nullptr
                          ? "the NVIDIA driver finds no GPU"
                          : fmt::format("the NVIDIA driver finds no GPU with CUDA_VISIBLE_DEVICES='{}'", mask));
  }
  std::vector<DeviceInfo> devices;
  devices.reserve(count);
  for (int index = 0; index < count; ++index) devices.push_back(describe_device(index));
  return devices;
}

std::shared_ptr<gpu::Driver> open_cuda(std::size_t index) { return std::make_shared<CudaDriver>(index); }

}  // namespace isobit::drivers
