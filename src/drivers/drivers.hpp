#pragma once

#include <memory>
#include <vector>

#include "gpu/driver.hpp"

// Listing throws `DeviceError` with the reason where an API has no device. Opening takes an index into the list.

namespace isobit::drivers {

std::vector<DeviceInfo> list_cuda_devices();
std::shared_ptr<gpu::Driver> open_cuda(std::size_t index);

/// GPUs come first, so that "opencl" means one wherever there is one.
std::vector<DeviceInfo> list_opencl_devices();
std::shared_ptr<gpu::Driver> open_opencl(std::size_t index);

}  // namespace isobit::drivers
