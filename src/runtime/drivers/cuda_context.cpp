#include "runtime/drivers/cuda_context.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "isobit/error.hpp"
#include "runtime/drivers/faults.hpp"

namespace isobit::drivers {

using namespace vendor;

void check_call(CuResult result, std::string_view call, std::string_view device_name) {
  if (result == 0) return;
  if (result >= cu_capture_unsupported && result <= cu_captured_event) refuse_capture(device_name);
  const std::string failure = fmt::format("{} failed: {}", call, cuda_api().describe(result));
  const std::string_view fault = cuda_fault(result);
  const std::string message = fmt::format("{}{}{}", device_name, device_name.empty() ? "" : ": ",
                                          fault.empty() ? failure : fault_message(fault, failure));
  if (result == cu_out_of_memory) throw MemoryError(message);
  throw DeviceError(message);
}

void refuse_capture(std::string_view device_name) {
  throw DeviceError(fmt::format(
      "{}: a CUDA graph is being captured, and Isobit's work cannot be part of one; make this call before or "
      "after the capture. PyTorch's operators can be part of one, once a first call has warmed them up",
      device_name));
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

CudaContext::Pushed::Pushed(const CudaContext& context) : api_(context.api) {
  context.check_usable();
  context.check(api_.cuCtxPushCurrent_v2(context.handle_), "cuCtxPushCurrent");
}

CudaContext::Pushed::~Pushed() {
  void* popped = nullptr;
  api_.cuCtxPopCurrent_v2(&popped);
}

std::shared_ptr<CudaContext> CudaContext::of(int device, const std::string& name) {
  static auto& contexts = *new std::map<int, std::weak_ptr<CudaContext>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::shared_ptr<CudaContext> context = contexts[device].lock();
  if (!context) contexts[device] = context = std::make_shared<CudaContext>(device, name);
  return context;
}

CudaContext::CudaContext(int its_device, std::string its_name) : device(its_device), name(std::move(its_name)) {
  check(api.cuDevicePrimaryCtxRetain(&handle_, device), "cuDevicePrimaryCtxRetain");
}

CudaContext::~CudaContext() {
  if (is_usable()) api.cuDevicePrimaryCtxRelease_v2(device);
}

void CudaContext::abandon(const std::string& reason) {
  std::call_once(abandon_once_, [&] {
    why_abandoned_ = reason;
    is_abandoned_ = true;
  });
}

void CudaContext::check_usable() const {
  process_.check(name);
  if (!is_abandoned_) return;
  throw DeviceError(
      fmt::format("{}: {}. The device's arrays are lost, and this process cannot use it again", name, why_abandoned_));
}

}  // namespace isobit::drivers
