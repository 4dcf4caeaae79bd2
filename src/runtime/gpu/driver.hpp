#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "isobit/device.hpp"
#include "runtime/memory_pool.hpp"

namespace isobit {
class NativeQueue;
class StreamQueue;
}  // namespace isobit

namespace isobit::gpu {

/// What kernels and their launch plans need to know of a device.
struct Traits {
  DeviceInfo info;
  /// The dialect's prelude for this API.
  std::string_view prelude;
  /// Everything but the source that decides what a compiled kernel is: target, options, compiler and driver.
  std::string compiler_identity;
  int max_group = 0;
  std::size_t local_bytes = 0;
  /// What a launch may ask for beyond that, or 0.
  std::size_t large_local_bytes = 0;
  /// Whether f64 runs at a quarter of the f32 rate or better.
  bool fast_f64 = false;
  bool has_int64_atomics = true;
  /// Whether the system stops kernels that run for some seconds, as it does on a GPU with a display.
  bool has_watchdog = false;
  /// Whether IB_DEVICE_FENCE works, so that one group can read what another has written. OpenCL 1.2 has no such
  /// promise.
  bool has_device_fence = false;
  /// 90 for sm_90, through either API, and 0 on another maker's device.
  int nvidia_architecture = 0;
  /// Whether kernels may use Hopper's warpgroup instructions and tensor maps.
  bool has_warpgroups = false;
};

/// Valid for as long as its driver lives.
using KernelHandle = void*;

struct CompiledKernel {
  KernelHandle handle = nullptr;
  /// What `load` takes; empty if the driver gives none.
  std::string binary;
};

struct Grid {
  std::int64_t x = 1;
  std::int64_t y = 1;
  int group = 1;
  /// For IB_LARGE_SHARED. It is the same in every launch of a kernel.
  int local_bytes = 0;
};

/// Halves with four axes, the fastest first, of which Hopper's copy engine moves boxes with lines of 64.
struct BoxedTensor {
  /// Where windows start along the second and third axes: from `first` to `beyond` the last element.
  struct Sliding {
    std::array<int, 2> first;
    std::array<int, 2> beyond;
    std::array<unsigned, 2> stride;
  };

  MemoryHandle memory;
  /// In elements. The first axis has the stride 1, and the offset and the others' strides are multiples of 8.
  std::int64_t offset;
  std::array<std::int64_t, 4> extents;
  std::array<std::int64_t, 3> strides;
  int box_lines;
  /// If set, each line of a box is from the next window.
  std::optional<Sliding> sliding = std::nullopt;
};
using TensorMap = std::array<std::int64_t, 16>;

/// Two pinned host buffers take turns, so that filling one overlaps the transfer of the other.
inline constexpr int staging_slots = 2;

/// The thin layer over one vendor API: one in-order queue on one device. Callers serialise the launches, and apart from
/// those the use of the staging slots; the rest may be called from any thread at any time.
class Driver : public MemorySource {
 public:
  [[nodiscard]] virtual const Traits& traits() const = 0;

  /// The slot's memory, once its last transfer has ended. Every call asks for the same size.
  virtual std::byte* await_staging(int slot, std::size_t bytes) = 0;
  /// Queue a copy from or to the start of a slot.
  virtual void write(int slot, MemoryHandle memory, std::size_t offset, std::size_t bytes) = 0;
  virtual void read(int slot, MemoryHandle memory, std::size_t offset, std::size_t bytes) = 0;

  /// Builds the kernel `ib_main` with strict arithmetic.
  virtual CompiledKernel compile(const std::string& source) = 0;
  /// Null if the driver rejects the binary.
  virtual KernelHandle load(const std::string& binary) = 0;
  /// The kernel's parameters are the buffers, then one struct of 64-bit words.
  virtual void launch(KernelHandle kernel, Grid grid, std::span<const MemoryHandle> buffers,
                      std::span<const std::int64_t> words) = 0;

  /// Only for a device that `has_warpgroups`.
  [[nodiscard]] virtual TensorMap tensor_map(const BoxedTensor& /*tensor*/) const { return {}; }

  virtual void finish() = 0;

  /// Null unless work can go to other libraries' CUDA streams.
  [[nodiscard]] virtual StreamQueue* stream_queue() { return nullptr; }
  [[nodiscard]] virtual NativeQueue* native_queue() { return nullptr; }
};

}  // namespace isobit::gpu
