#pragma once

#include <chrono>
#include <optional>

#include "isobit/sharing.hpp"
#include "media/opengl/apis.hpp"

namespace isobit::opengl {

/// The N of "cuda:N". Nothing for another kind of device.
std::optional<int> cuda_ordinal(const Device& device);

/// An OpenGL buffer that CUDA may map. Its storage must not be replaced while this lives.
class CudaShare {
 public:
  /// Throws `DeviceError` if the context is not on the device's GPU.
  CudaShare(Device device, unsigned buffer, std::chrono::milliseconds time_limit);
  CudaShare(const CudaShare&) = delete;
  CudaShare& operator=(const CudaShare&) = delete;
  ~CudaShare();

  /// Both use the start of the buffer. If OpenGL does not hand it over within the time limit, the device's queue is
  /// stuck behind that, and these throw `DeviceError`, as does every later use of the device.
  void write(const Array& array);
  Array read(const Shape& shape, DType dtype);

  /// Leaves the buffer registered, since undoing that waits for OpenGL.
  void abandon() { resource_ = nullptr; }

 private:
  class Mapping;

  Device device_;
  std::chrono::milliseconds time_limit_;
  int handle_ = 0;
  void* context_ = nullptr;
  void* resource_ = nullptr;
};

}  // namespace isobit::opengl
