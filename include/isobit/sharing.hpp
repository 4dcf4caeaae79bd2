#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isobit/array.hpp"

// Memory and CUDA streams that other libraries use too. dlpack.hpp offers the same through DLPack's structs.

namespace isobit {

/// A `cudaStream_t` or `CUstream` of the device's primary context, as an integer. 0 and 1 both mean the legacy default
/// stream, and 2 the calling thread's default stream.
using CudaStream = std::uintptr_t;

/// The stream on which this thread's work for a CUDA device is queued. Nothing for other devices.
std::optional<CudaStream> current_stream(const Device& device);

/// While it lives, this thread's work for a CUDA device is queued on the caller's stream. The device stays one in-order
/// queue: work on one stream waits, on the GPU, for our earlier work on another. Elementwise operations are lazy, so
/// call `eval` inside the scope. Throws `ValueError` for other devices.
class StreamScope {
 public:
  StreamScope(Device device, CudaStream stream);
  ~StreamScope();
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

 private:
  Device device_;
  CudaStream previous_;
};

/// Elements in host memory, or in that of a CUDA device.
struct MemoryView {
  /// The element whose indices are all 0.
  const void* data = nullptr;
  DType dtype = DType::f64;
  Shape shape;
  /// In elements. They may be 0 or negative.
  std::vector<std::int64_t> strides;
  Device device;
  /// Keeps the memory valid.
  std::shared_ptr<const void> owner = nullptr;
};

/// Rows that start `pitch` bytes apart and are dense within, as `cudaMallocPitch` and OpenCV's `GpuMat` lay them. The
/// first axis counts the rows. Throws `ValueError` for a pitch that is too short or splits an element, and for memory
/// that a CUDA device cannot reach.
MemoryView pitched_view(const void* data, DType dtype, const Shape& shape, std::size_t pitch, const Device& device,
                        std::shared_ptr<const void> owner = nullptr);

/// An array over the caller's memory, which must not change while it or a lazy result of it is in use. Elements that
/// are not aligned to their own size are copied. In booleans, any byte but 0 is true.
///
/// On CUDA, our work follows what is now queued on `producer`, or else on `current_stream`. The owner is released once
/// the last array lets go and the GPU has read the memory. That takes a wait, unless our last work went to `producer`.
Array borrow(const MemoryView& view, std::optional<CudaStream> producer = std::nullopt);

/// The array's own memory, evaluated if need be, for reading. It stays out of the pool until `owner` is released, and
/// until work that was queued by then, on any stream, has ended. On CUDA, work queued on `consumer` from now on sees
/// the values; without one, work on `current_stream` does. Throws `ValueError` for an OpenCL device.
MemoryView lend(const Array& array, std::optional<CudaStream> consumer = std::nullopt);

/// Whether nothing but this handle reads the array or its memory: no other handle, view, lazy result or loan.
bool is_sole_reader(const Array& array);

/// The array over its own memory, evaluated if need be, but counted as borrowed, so that `detach` frees results of it.
/// It is for memory that another library has been given, and may write to.
Array as_borrowed(const Array& array);

/// The same values in new memory, in row-major order.
Array copy(const Array& array);

/// The same values, independent of borrowed memory. Evaluates an array that reads memory, and copies a borrowed one.
Array detach(const Array& array);

/// Another library's allocator.
class GuestMemory {
 public:
  /// Room for a row-major array that is not empty, at a multiple of 16 bytes. It may throw anything.
  virtual void* allocate(const Shape& shape, DType dtype) = 0;
  /// On CUDA, the memory may be reused at once, but only on the stream of the scope.
  virtual void release(void* data) noexcept = 0;
  /// Whether what is allocated while a CUDA graph is captured stays the graph's. Only then can our work be part of one.
  [[nodiscard]] virtual bool serves_captures() const { return false; }

 protected:
  ~GuestMemory() = default;
};

/// One operation that is done for another library. While it lives, this thread's arrays and scratch on the device come
/// from `memory`, and its work is queued on `stream`. No array that is made meanwhile may outlive it, or reach another
/// thread.
class GuestScope {
 public:
  GuestScope(const Device& device, GuestMemory& memory, std::optional<CudaStream> stream);
  ~GuestScope();
  GuestScope(const GuestScope&) = delete;
  GuestScope& operator=(const GuestScope&) = delete;

  /// `borrow`, for memory that stays, and that only `write` changes, while the scope lives. That lets more work fuse.
  /// An owner is released as soon as the last work that reads the memory has been queued.
  [[nodiscard]] Array read(const MemoryView& view) const;

  /// Queues the array's values into memory of its shape and type, in which no two elements share a place. A lazy array
  /// may read that memory, but each element only its own place.
  void write(const Array& array, const MemoryView& destination) const;

  /// The new values of some arrays, from the old ones. An array that stays as it is comes back itself.
  using Update = std::function<std::vector<Array>(std::span<const Array>)>;
  /// Applies one elementwise function in place to many members, in a few launches. A member is dense vectors of one
  /// length, with the types of every other member's, and none of them overlap. Returns false, having changed nothing,
  /// if the function is not one fused program.
  [[nodiscard]] bool update_each(const Update& update, std::span<const std::vector<MemoryView>> members) const;

  /// Where the array lies, unless it is lazy.
  static std::optional<MemoryView> find(const Array& array);

 private:
  friend struct Guest;

  Device device_;
  GuestMemory& memory_;
  const GuestScope* outer_;
  std::optional<CudaStream> stream_;
  std::optional<StreamScope> stream_scope_;
  bool is_captured_ = false;
};

/// A folder to search for NVRTC before the usual places, when a CUDA device is first opened.
void add_nvrtc_folder(const std::string& folder);

}  // namespace isobit
