#include <fmt/format.h>

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

#include "base/float_mode.hpp"
#include "base/host_memory.hpp"
#include "drivers/drivers.hpp"
#include "drivers/opencl_devices.hpp"
#include "drivers/process_guard.hpp"
#include "isobit/error.hpp"
#include "vendor/opencl.hpp"

namespace isobit::drivers {
namespace {

using namespace vendor;

/// An OpenCL object with the call that releases it.
using Owned = std::unique_ptr<void, ClStatus (*)(void*)>;

bool means_no_memory(ClStatus status) {
  return status == cl_allocation_failure || status == cl_out_of_resources || status == cl_out_of_host_memory ||
         status == cl_invalid_buffer_size;
}

class OpenClDriver final : public gpu::Driver {
 public:
  explicit OpenClDriver(OpenClDevice device) : device_(std::move(device)) {
    const StandardFloatMode mode;
    ClStatus status = 0;
    context_.reset(api_.clCreateContext(nullptr, 1, &device_.id, nullptr, nullptr, &status));
    check(status, "clCreateContext");
    queue_.reset(api_.clCreateCommandQueue(context_.get(), device_.id, 0, &status));
    check(status, "clCreateCommandQueue");
  }

  ~OpenClDriver() override {
    for (const Slot& slot : slots_) {
      if (slot.memory != nullptr)
        api_.clEnqueueUnmapMemObject(queue_.get(), slot.buffer.get(), slot.memory, 0, nullptr, nullptr);
    }
    api_.clFinish(queue_.get());
  }

  [[nodiscard]] const gpu::Traits& traits() const override { return device_.traits; }

  MemoryHandle allocate(std::size_t bytes) override {
    const DeviceInfo& info = traits().info;
    process_.check(info.name);
    // Drivers grant a buffer at once and find its memory at first use, when a failure could name no cause.
    if (allocated_ + bytes > info.memory_bytes || (!info.is_gpu && !host_has_room(bytes))) return nullptr;
    ClStatus status = 0;
    Owned buffer(api_.clCreateBuffer(context_.get(), cl_memory_read_write, bytes, nullptr, &status),
                 api_.clReleaseMemObject);
    if (means_no_memory(status)) return nullptr;
    check(status, "clCreateBuffer");
    allocated_ += bytes;
    return buffer.release();
  }

  void release(MemoryHandle memory, std::size_t bytes) noexcept override {
    allocated_ -= bytes;
    if (!process_.in_forked_child()) api_.clReleaseMemObject(memory);
  }

  std::byte* await_staging(int index, std::size_t bytes) override {
    void* commands = queue();
    Slot& slot = slots_.at(index);
    if (slot.memory == nullptr) {
      const std::lock_guard lock(enqueue_mutex_);
      // Mapping a buffer of this kind is OpenCL's way to pinned memory.
      ClStatus status = 0;
      slot.buffer = {
          api_.clCreateBuffer(context_.get(), cl_memory_read_write | cl_memory_pinned, bytes, nullptr, &status),
          api_.clReleaseMemObject};
      check(status, "clCreateBuffer");
      slot.memory = api_.clEnqueueMapBuffer(commands, slot.buffer.get(), 1, cl_map_read | cl_map_write, 0, bytes, 0,
                                            nullptr, nullptr, &status);
      check(status, "clEnqueueMapBuffer");
    }
    if (const Owned transfer = std::move(slot.transfer)) {
      void* event = transfer.get();
      check(api_.clWaitForEvents(1, &event), "clWaitForEvents");
    }
    return static_cast<std::byte*>(slot.memory);
  }

  void write(int index, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    transfer(api_.clEnqueueWriteBuffer, "clEnqueueWriteBuffer", slots_.at(index), memory, offset, bytes);
  }

  void read(int index, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    transfer(api_.clEnqueueReadBuffer, "clEnqueueReadBuffer", slots_.at(index), memory, offset, bytes);
  }

  gpu::CompiledKernel compile(const std::string& source) override {
    process_.check(traits().info.name);
    ClStatus status = 0;
    const char* text = source.c_str();
    const Owned program(api_.clCreateProgramWithSource(context_.get(), 1, &text, nullptr, &status),
                        api_.clReleaseProgram);
    check(status, "clCreateProgramWithSource");
    gpu::CompiledKernel kernel{.handle = build(program, status), .binary = ""};
    if (status != 0) {
      throw DeviceError(fmt::format(
          "{}: the driver could not compile a kernel ({}):\n{}", traits().info.name, describe_opencl_status(status),
          query_text(std::bind_front(api_.clGetProgramBuildInfo, program.get(), device_.id, cl_program_build_log))));
    }
    std::size_t size = 0;
    if (api_.clGetProgramInfo(program.get(), cl_program_binary_sizes, sizeof size, &size, nullptr) != 0) return kernel;
    kernel.binary.resize(size);
    char* bytes = kernel.binary.data();
    if (api_.clGetProgramInfo(program.get(), cl_program_binaries, sizeof bytes, static_cast<void*>(&bytes), nullptr) !=
        0) {
      kernel.binary.clear();
    }
    return kernel;
  }

  gpu::KernelHandle load(const std::string& binary) override {
    process_.check(traits().info.name);
    ClStatus status = 0;
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const Owned program(api_.clCreateProgramWithBinary(context_.get(), 1, &device_.id, &size, &bytes, nullptr, &status),
                        api_.clReleaseProgram);
    return status == 0 ? build(program, status) : nullptr;
  }

  void launch(gpu::KernelHandle kernel, gpu::Grid grid, std::span<const MemoryHandle> buffers,
              std::span<const std::int64_t> words) override {
    void* commands = queue();
    const std::lock_guard lock(enqueue_mutex_);
    unsigned index = 0;
    for (const MemoryHandle& buffer : buffers) {
      check(api_.clSetKernelArg(kernel, index++, sizeof(MemoryHandle), static_cast<const void*>(&buffer)),
            "clSetKernelArg");
    }
    check(api_.clSetKernelArg(kernel, index, words.size_bytes(), words.data()), "clSetKernelArg");
    const std::array<std::size_t, 2> local{static_cast<std::size_t>(grid.group), 1};
    const std::array<std::size_t, 2> global{static_cast<std::size_t>(grid.x * grid.group),
                                            static_cast<std::size_t>(grid.y)};
    check(api_.clEnqueueNDRangeKernel(commands, kernel, 2, nullptr, global.data(), local.data(), 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
    // Some drivers queue without limit, and each waiting command takes host memory.
    if (++launches_ % 4096 == 0) finish();
  }

  void finish() override { check(api_.clFinish(queue()), "clFinish"); }

 private:
  struct Slot {
    Owned buffer{nullptr, nullptr};
    void* memory = nullptr;
    Owned transfer{nullptr, nullptr};
  };

  void check(ClStatus status, std::string_view call) const {
    if (status == 0) return;
    const std::string message =
        fmt::format("{}: {} failed: {}", traits().info.name, call, describe_opencl_status(status));
    if (status == cl_allocation_failure || status == cl_out_of_host_memory)
      throw MemoryError("out of memory on " + message);
    throw DeviceError(message);
  }

  [[nodiscard]] void* queue() const {
    process_.check(traits().info.name);
    return queue_.get();
  }

  template <class Enqueue>
  void transfer(Enqueue enqueue, std::string_view call, Slot& slot, MemoryHandle memory, std::size_t offset,
                std::size_t bytes) {
    void* event = nullptr;
    const std::lock_guard lock(enqueue_mutex_);
    check(enqueue(queue(), memory, 0, offset, bytes, slot.memory, 0, nullptr, &event), call);
    slot.transfer = {event, api_.clReleaseEvent};
    check(api_.clFlush(queue()), "clFlush");
  }

  /// Null on failure.
  gpu::KernelHandle build(const Owned& program, ClStatus& status) {
    status = api_.clBuildProgram(program.get(), 1, &device_.id, device_.build_options.c_str(), nullptr, nullptr);
    if (status != 0) return nullptr;
    return kernels_.emplace_back(api_.clCreateKernel(program.get(), "ib_main", &status), api_.clReleaseKernel).get();
  }

  const OpenClApi& api_ = opencl_api();
  ProcessGuard process_;
  OpenClDevice device_;
  Owned context_{nullptr, api_.clReleaseContext};
  Owned queue_{nullptr, api_.clReleaseCommandQueue};
  std::array<Slot, gpu::staging_slots> slots_;
  std::vector<Owned> kernels_;
  /// Queues are meant to be thread-safe, but NVIDIA's driver has crashed when threads fed one at once.
  std::mutex enqueue_mutex_;
  std::atomic<std::uint64_t> allocated_ = 0;
  std::uint64_t launches_ = 0;
};

}  // namespace

std::shared_ptr<gpu::Driver> open_opencl(std::size_t index) {
  return std::make_shared<OpenClDriver>(find_opencl_devices().at(index));
}

}  // namespace isobit::drivers
