#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "isobit/error.hpp"
#include "runtime/drivers/cuda_kernel.hpp"
#include "runtime/drivers/cuda_native.hpp"
#include "runtime/drivers/cuda_signature.hpp"
#include "runtime/drivers/drivers.hpp"
#include "runtime/guest.hpp"
#include "runtime/stream_queue.hpp"
#include "runtime/vendor/cuda.hpp"
#include "runtime/vendor/nvrtc.hpp"

namespace isobit::drivers {
namespace {

using namespace vendor;

int device_at(std::size_t index) {
  int device = 0;
  check_call(cuda_api().cuDeviceGet(&device, static_cast<int>(index)), "cuDeviceGet");
  return device;
}

DeviceInfo describe_device(std::size_t index) {
  const int device = device_at(index);
  std::array<char, 256> model{};
  std::size_t memory = 0;
  check_call(cuda_api().cuDeviceGetName(model.data(), model.size() - 1, device), "cuDeviceGetName");
  check_call(cuda_api().cuDeviceTotalMem_v2(&memory, device), "cuDeviceTotalMem");
  return {.name = fmt::format("cuda:{}", index),
          .model = model.data(),
          .software = fmt::format("sm_{}, CUDA {}.{} driver", cuda_architecture(device), cuda_driver_version() / 1000,
                                  cuda_driver_version() % 1000 / 10),
          .is_gpu = true,
          .compute_units = cuda_attribute(device, cu_multiprocessor_count),
          .memory_bytes = memory,
          .kind = DeviceKind::cuda,
          .index = static_cast<int>(index)};
}

std::string bus_id_of(int device) {
  const auto get = [&](int which) { return static_cast<unsigned>(cuda_attribute(device, which)); };
  return bus_id_text(get(cu_pci_domain), get(cu_pci_bus), get(cu_pci_slot), 0);
}

class CudaDriver final : public gpu::Driver, public StreamQueue, public KernelMaker {
 public:
  explicit CudaDriver(std::size_t index)
      : device_(device_at(index)),
        nvrtc_(cuda_architecture(device_), cuda_driver_version() / 1000),
        context_(CudaContext::of(device_, fmt::format("cuda:{}", index))) {
    traits_.info = describe_device(index);
    traits_.info.software += ", NVRTC " + nvrtc_.version();
    traits_.prelude = "dialect/prelude_cuda.h";
    traits_.compiler_identity = traits_.info.software + ' ' + nvrtc_.options();
    traits_.max_group = cuda_attribute(device_, cu_max_threads_per_block);
    traits_.local_bytes = cuda_attribute(device_, cu_max_shared_memory_per_block);
    traits_.large_local_bytes = cuda_attribute(device_, cu_max_shared_memory_opt_in);
    traits_.has_warpgroups = nvrtc_.has_warpgroups() && api_.cuTensorMapEncodeTiled != nullptr;
    traits_.fast_f64 = cuda_attribute(device_, cu_f32_to_f64_ratio) <= 4;
    traits_.has_device_fence = true;
    traits_.has_watchdog = cuda_attribute(device_, cu_has_watchdog) != 0;
    traits_.nvidia_architecture = cuda_architecture(device_);
    const CudaContext::Current scope(*context_);
    queue_.create(context_->handle(), traits_.info.name);
  }

  ~CudaDriver() override {
    context_->clean_up([&] {
      for (const Slot& slot : slots_) {
        if (slot.memory != nullptr) api_.cuMemFreeHost(slot.memory);
        if (slot.event != nullptr) api_.cuEventDestroy_v2(slot.event);
      }
      for (void* module : modules_) api_.cuModuleUnload(module);
      queue_.destroy();
    });
  }

  [[nodiscard]] const gpu::Traits& traits() const override { return traits_; }

  MemoryHandle allocate(std::size_t bytes) override {
    const CudaContext::Current scope(*context_);
    CuPointer pointer = 0;
    const CuResult result = api_.cuMemAlloc_v2(&pointer, bytes);
    if (result == cu_out_of_memory) return nullptr;
    check(result, "cuMemAlloc");
    return std::bit_cast<MemoryHandle>(pointer);
  }

  void release(MemoryHandle memory, std::size_t /*bytes*/) noexcept override {
    // This waits for queued work by itself. Waiting for the whole context would ruin a capture in it.
    context_->if_usable([&] { api_.cuMemFree_v2(std::bit_cast<CuPointer>(memory)); });
  }

  void follow_other_libraries() noexcept override { queue_.follow_context(); }

  std::byte* await_staging(int index, std::size_t bytes) override {
    const CudaContext::Current scope(*context_);
    Slot& slot = slots_.at(index);
    if (slot.event == nullptr) check(api_.cuEventCreate(&slot.event, cu_event_disable_timing), "cuEventCreate");
    if (slot.memory == nullptr) check(api_.cuMemAllocHost_v2(&slot.memory, bytes), "cuMemAllocHost");
    check(api_.cuEventSynchronize(slot.event), "cuEventSynchronize");
    return static_cast<std::byte*>(slot.memory);
  }

  void write(int index, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    const CudaContext::Pushed scope(*context_);
    const Slot& slot = slots_.at(index);
    const CudaQueue::Turn turn(queue_);
    check(api_.cuMemcpyHtoDAsync_v2(std::bit_cast<CuPointer>(memory) + offset, slot.memory, bytes, turn.stream()),
          "cuMemcpyHtoDAsync");
    guard(slot, turn.stream());
  }

  void read(int index, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    const CudaContext::Pushed scope(*context_);
    const Slot& slot = slots_.at(index);
    const CudaQueue::Turn turn(queue_);
    check(api_.cuMemcpyDtoHAsync_v2(slot.memory, std::bit_cast<CuPointer>(memory) + offset, bytes, turn.stream()),
          "cuMemcpyDtoHAsync");
    guard(slot, turn.stream());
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
    const CudaContext::Pushed scope(*context_);
    // A graph is ordered by whoever launches it, and takes no turn in our queue.
    std::optional<CudaQueue::Turn> turn;
    void* const stream = Guest::is_captured() ? std::bit_cast<void*>(queue_.chosen()) : turn.emplace(queue_).stream();
    const auto local_bytes = static_cast<unsigned>(grid.local_bytes);
    if (local_bytes > traits_.local_bytes && !widened_.contains(kernel)) {
      check(api_.cuFuncSetAttribute(kernel, cu_function_max_dynamic_shared, grid.local_bytes), "cuFuncSetAttribute");
      widened_.insert(kernel);
    }
    if (overlaps_launches_) {
      const CuLaunchAttribute overlap{cu_launch_overlapped, {1}};
      const CuLaunchConfig config{{static_cast<unsigned>(grid.x), static_cast<unsigned>(grid.y), 1},
                                  {static_cast<unsigned>(grid.group), 1, 1},
                                  local_bytes,
                                  stream,
                                  &overlap,
                                  1};
      check(api_.cuLaunchKernelEx(&config, kernel, parameters_.data(), nullptr), "cuLaunchKernelEx");
      return;
    }
    check(api_.cuLaunchKernel(kernel, static_cast<unsigned>(grid.x), static_cast<unsigned>(grid.y), 1, grid.group, 1, 1,
                              local_bytes, stream, parameters_.data(), nullptr),
          "cuLaunchKernel");
  }

  [[nodiscard]] gpu::TensorMap tensor_map(const gpu::BoxedTensor& tensor) const override {
    std::array<std::uint64_t, 4> extents{};
    std::array<std::uint64_t, 3> strides{};
    std::ranges::copy(tensor.extents, extents.begin());
    std::ranges::transform(tensor.strides, strides.begin(), [](std::int64_t stride) { return 2 * stride; });
    const std::array<unsigned, 4> box{64, static_cast<unsigned>(tensor.box_lines), 1, 1};
    constexpr std::array<unsigned, 4> every_element{1, 1, 1, 1};
    alignas(64) gpu::TensorMap map{};
    const CudaContext::Pushed scope(*context_);
    void* const start = static_cast<std::uint16_t*>(tensor.memory) + tensor.offset;
    if (const auto& sliding = tensor.sliding) {
      const std::array<unsigned, 4> steps{1, sliding->stride[0], sliding->stride[1], 1};
      check(api_.cuTensorMapEncodeIm2col(map.data(), cu_tensor_of_u16, 4, start, extents.data(), strides.data(),
                                         sliding->first.data(), sliding->beyond.data(), box[0], box[1], steps.data(), 0,
                                         cu_tensor_swizzle_128, cu_tensor_fetch_128, 0),
            "cuTensorMapEncodeIm2col");
      return map;
    }
    check(
        api_.cuTensorMapEncodeTiled(map.data(), cu_tensor_of_u16, 4, start, extents.data(), strides.data(), box.data(),
                                    every_element.data(), 0, cu_tensor_swizzle_128, cu_tensor_fetch_128, 0),
        "cuTensorMapEncodeTiled");
    return map;
  }

  std::unique_ptr<NativeKernel> compile_kernel(const KernelSource& source) override {
    return load_kernel(source.name, compile_cuda_kernel(nvrtc_, source));
  }

  std::unique_ptr<NativeKernel> load_kernel(const std::string& name, KernelImage image) override {
    return load_cuda_kernel(context_, name, std::move(image));
  }

  void finish() override {
    const CudaContext::Current scope(*context_);
    void* const stream = CudaQueue::Turn(queue_).stream();
    check(api_.cuStreamSynchronize(stream), "cuStreamSynchronize");
  }

  [[nodiscard]] StreamQueue* stream_queue() override { return this; }
  [[nodiscard]] NativeQueue* native_queue() override { return &native_; }

  [[nodiscard]] CudaStream stream() const override {
    queue_.publish();
    return queue_.chosen();
  }

  void choose_stream(CudaStream stream) noexcept override {
    const CudaStream left = queue_.chosen();
    if (left == stream) return;
    queue_.choose(stream);
    if (!queue_.is_permanent(left)) context_->if_usable([&] { queue_.leave(left); });
  }

  [[nodiscard]] bool is_captured(CudaStream stream) const override {
    if (!queue_.may_be_captured(stream)) return false;
    const CudaContext::Pushed scope(*context_);
    return queue_.is_captured(stream);
  }

  void join() override {
    context_->check_usable();
    if (queue_.is_joined()) return;
    const CudaContext::Pushed scope(*context_);
    const CudaQueue::Turn turn(queue_);
  }

  void await_unless_on(std::optional<CudaStream> stream) noexcept override {
    if (!context_->is_usable() || (stream && queue_.ends_on(*stream))) return;
    try {
      finish();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a context that has failed or shut down runs nothing more.
    }
  }

  void abandon(const std::string& reason) override {
    context_->abandon(reason);
    context_->check_usable();
  }

  [[nodiscard]] bool is_abandoned() const override { return !context_->is_usable(); }

 private:
  struct Slot {
    void* memory = nullptr;
    void* event = nullptr;
  };

  void check(CuResult result, std::string_view call) const { context_->check(result, call); }

  /// Keeps the slot busy until the copy that was just queued has ended. Without an event, that takes a wait.
  void guard(const Slot& slot, void* stream) const {
    const CuResult result = api_.cuEventRecord(slot.event, stream);
    if (result != 0) api_.cuStreamSynchronize(stream);
    check(result, "cuEventRecord");
  }

  CuResult load_module(const std::string& binary, gpu::KernelHandle& kernel) {
    const CudaContext::Current scope(*context_);
    void* module = nullptr;
    if (const CuResult result = api_.cuModuleLoadData(&module, binary.data()); result != 0) return result;
    {
      const std::lock_guard lock(modules_mutex_);
      modules_.push_back(module);
    }
    return api_.cuModuleGetFunction(&kernel, module, "ib_main");
  }

  const CudaApi& api_ = cuda_api();
  int device_;
  Nvrtc nvrtc_;
  gpu::Traits traits_;
  /// Hides the gap between kernels, which wait for their predecessors themselves (IB_BEGIN).
  bool overlaps_launches_ = api_.cuLaunchKernelEx != nullptr && cuda_architecture(device_) >= 90;
  std::shared_ptr<CudaContext> context_;
  CudaQueue queue_;
  CudaNativeQueue native_{context_, queue_, *this};
  std::array<Slot, gpu::staging_slots> slots_;
  std::mutex modules_mutex_;
  std::vector<void*> modules_;
  /// The kernels that have been allowed more than the usual shared memory.
  std::unordered_set<gpu::KernelHandle> widened_;
  std::vector<void*> parameters_;
};

}  // namespace

std::vector<ListedDevice> list_cuda_devices() {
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
  std::vector<ListedDevice> devices;
  devices.reserve(count);
  for (int index = 0; index < count; ++index) devices.push_back({describe_device(index), bus_id_of(device_at(index))});
  return devices;
}

std::shared_ptr<gpu::Driver> open_cuda(std::size_t index) { return std::make_shared<CudaDriver>(index); }

}  // namespace isobit::drivers
