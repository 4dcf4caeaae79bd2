#include <fmt/format.h>

#include <array>
#include <mutex>
#include <utility>

#include "base/host_memory.hpp"
#include "isobit/error.hpp"
#include "runtime/drivers/drivers.hpp"
#include "runtime/drivers/opencl_kernel.hpp"
#include "runtime/drivers/opencl_native.hpp"
#include "runtime/vendor/opencl.hpp"

namespace isobit::drivers {
namespace {

using namespace vendor;

bool means_no_memory(ClStatus status) {
  return status == cl_allocation_failure || status == cl_out_of_resources || status == cl_out_of_host_memory ||
         status == cl_invalid_buffer_size;
}

class OpenClDriver final : public gpu::Driver, public KernelMaker {
 public:
  explicit OpenClDriver(OpenClDevice device) : context_(OpenClContext::of(std::move(device))) {}

  [[nodiscard]] const gpu::Traits& traits() const override { return device_.traits; }

  MemoryHandle allocate(std::size_t bytes) override {
    const DeviceInfo& info = traits().info;
    context_->check_usable();
    context_->check_buffer_size(bytes);
    // Drivers grant a buffer at once and find its memory at first use, when a failure could name no cause.
    if (context_->allocated + bytes > info.memory_bytes || (!info.is_gpu && !host_has_room(bytes))) return nullptr;
    ClStatus status = 0;
    Owned buffer(api_.clCreateBuffer(context_->handle(), cl_memory_read_write, bytes, nullptr, &status),
                 api_.clReleaseMemObject);
    if (means_no_memory(status)) return nullptr;
    check(status, "clCreateBuffer");
    context_->allocated += bytes;
    return buffer.release();
  }

  void release(MemoryHandle memory, std::size_t bytes) noexcept override {
    context_->allocated -= bytes;
    if (!context_->process.in_forked_child()) api_.clReleaseMemObject(memory);
  }

  std::byte* await_staging(int index, std::size_t bytes) override {
    context_->check_usable();
    Slot& slot = slots_.at(index);
    if (!slot.memory) slot.memory = queue_.allocate_pinned(bytes);
    // If the wait fails, the transfer may still be under way, and the next user of the slot must wait again.
    if (slot.transfer) slot.transfer->wait();
    if (slot.lacks_mark) queue_.finish();
    slot.transfer.reset();
    slot.lacks_mark = false;
    return slot.memory.get();
  }

  void write(int index, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    transfer(api_.clEnqueueWriteBuffer, "clEnqueueWriteBuffer", slots_.at(index), memory, offset, bytes);
  }

  void read(int index, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    transfer(api_.clEnqueueReadBuffer, "clEnqueueReadBuffer", slots_.at(index), memory, offset, bytes);
  }

  gpu::CompiledKernel compile(const std::string& source) override {
    const Owned program = context_->program_from_source(device_.first_line + source);
    if (const ClStatus status = context_->build(program, device_.build_options); status != 0) {
      throw DeviceError(fmt::format("{}: the driver could not compile a kernel ({}):\n{}", traits().info.name,
                                    describe_opencl_status(status), context_->build_log(program)));
    }
    ClStatus status = 0;
    gpu::KernelHandle kernel = main_of(program, status);
    check(status, "clCreateKernel");
    return {kernel, context_->binary_of(program)};
  }

  gpu::KernelHandle load(const std::string& binary) override {
    const Owned program = context_->program_from_binary(binary);
    ClStatus status = 0;
    return program ? main_of(program, status) : nullptr;
  }

  std::unique_ptr<NativeKernel> compile_kernel(const KernelSource& source) override {
    return compile_opencl_kernel(context_, source);
  }

  std::unique_ptr<NativeKernel> load_kernel(const std::string& name, KernelImage image) override {
    return load_opencl_kernel(context_, name, std::move(image));
  }

  void launch(gpu::KernelHandle kernel, gpu::Grid grid, std::span<const MemoryHandle> buffers,
              std::span<const std::int64_t> words) override {
    const std::array<std::size_t, 2> local{static_cast<std::size_t>(grid.group), 1};
    const std::array<std::size_t, 2> global{static_cast<std::size_t>(grid.x * grid.group),
                                            static_cast<std::size_t>(grid.y)};
    queue_.submit("clEnqueueNDRangeKernel", [&](void* queue) {
      unsigned index = 0;
      for (const MemoryHandle& buffer : buffers) {
        check(api_.clSetKernelArg(kernel, index++, sizeof(MemoryHandle), static_cast<const void*>(&buffer)),
              "clSetKernelArg");
      }
      check(api_.clSetKernelArg(kernel, index, words.size_bytes(), words.data()), "clSetKernelArg");
      return api_.clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, global.data(), local.data(), 0, nullptr, nullptr);
    });
  }

  void finish() override { queue_.finish(); }

  [[nodiscard]] NativeQueue* native_queue() override { return &queue_; }

 private:
  struct Slot {
    std::shared_ptr<std::byte> memory;
    MarkPtr transfer;
    /// A transfer failed, perhaps after it was queued.
    bool lacks_mark = false;
  };

  void check(ClStatus status, std::string_view call) const { context_->check(status, call); }

  template <class Enqueue>
  void transfer(Enqueue enqueue, std::string_view call, Slot& slot, MemoryHandle memory, std::size_t offset,
                std::size_t bytes) {
    slot.lacks_mark = true;
    slot.transfer = queue_.submit_marked(call, [&](void* queue, void** event) {
      return enqueue(queue, memory, 0, offset, bytes, slot.memory.get(), 0, nullptr, event);
    });
    slot.lacks_mark = false;
  }

  /// Null on failure.
  gpu::KernelHandle main_of(const Owned& program, ClStatus& status) {
    const std::lock_guard lock(kernels_mutex_);
    return kernels_.emplace_back(api_.clCreateKernel(program.get(), "ib_main", &status), api_.clReleaseKernel).get();
  }

  const OpenClApi& api_ = opencl_api();
  std::shared_ptr<OpenClContext> context_;
  const OpenClDevice& device_ = context_->device;
  std::array<Slot, gpu::staging_slots> slots_;
  std::mutex kernels_mutex_;
  std::vector<Owned> kernels_;
  /// Last, since it finishes its work when it goes.
  OpenClQueue queue_{context_, *this};
};

}  // namespace

std::shared_ptr<gpu::Driver> open_opencl(std::size_t index) {
  return std::make_shared<OpenClDriver>(find_opencl_devices().at(index));
}

}  // namespace isobit::drivers
