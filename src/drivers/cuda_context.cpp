#include "drivers/cuda_context.hpp"

#include <fmt/format.h>

#include <utility>

#include "drivers/faults.hpp"
#include "isobit/error.hpp"

namespace isobit::drivers {

using namespace vendor;

void check_call(CuResult result, std::string_view call, std::string_view device_name) {
  if (result == 0) return;
  const std::string failure = fmt::format("{} failed: {}", call, cuda_api().describe(result));
  const std::string_view fault = cuda_fault(result);
  const std::string message = fmt::format("{}{}{}", device_name, device_name.empty() ? "" : ": ",
                                          fault.empty() ? failure : fault_message(fault, failure));
  if (result == cu_out_of_memory) throw MemoryError(message);
  throw DeviceError(message);
}

int cuda_driver_version() {
  int version = 0;
  check_call(cuda_api().cuDriverGetVersion(&version), "cuDriverGetVersion");
  return version;
}

int cuda_attribute(int device, int which) {
  int value = 0;
  check_call(cuda_api().cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
  return value;
}

int cuda_architecture(int device) {
  return 10 * cuda_attribute(device, cu_capability_major) + cuda_attribute(device, cu_capability_minor);
}

CudaContext::Current::Current(const CudaContext& context) : api_(context.api) {
  context.process.check(context.name);
  context.check(api_.cuCtxPushCurrent_v2(context.handle_), "cuCtxPushCurrent");
}

CudaContext::Current::~Current() {
  void* popped = nullptr;
  api_.cuCtxPopCurrent_v2(&popped);
}

CudaContext::CudaContext(int its_device, std::string its_name) : device(its_device), name(std::move(its_name)) {
  check(api.cuDevicePrimaryCtxRetain(&handle_, device), "cuDevicePrimaryCtxRetain");
}

CudaContext::~CudaContext() {
  if (!process.in_forked_child()) api.cuDevicePrimaryCtxRelease_v2(device);
}

}  // namespace isobit::drivers
