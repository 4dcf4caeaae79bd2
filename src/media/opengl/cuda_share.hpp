#pragma once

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
  CudaShare(Device device, unsigned buffer);
  CudaShare(const CudaShare&) = delete;
  CudaShare& operator=(const CudaShare&) = delete;
  ~CudaShare();

  /// Both use the start of the buffer.
  void write(const Array& array);
  Array read(const Shape& shape, DType dtype);

 private:
  class Mapping;

  Device device_;
  int handle_ = 0;
  void* context_ = nullptr;
  void* resource_ = nullptr;
};

}  // namespace isobit::opengl
