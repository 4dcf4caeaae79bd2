#include "diagnose/sensors/bus_id.hpp"

#include <fmt/format.h>

#include <array>

#include "diagnose/text.hpp"
#include "drivers/opencl_devices.hpp"
#include "isobit/error.hpp"
#include "vendor/cuda.hpp"
#include "vendor/opencl.hpp"

namespace isobit::diagnose {
namespace {

std::string written(unsigned domain, unsigned bus, unsigned slot, unsigned function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
}

std::string of_cuda_device(int index) {
  const vendor::CudaApi& api = vendor::cuda_api();
  const auto check = [&](vendor::CuResult result) {
    if (result != 0) throw DeviceError(fmt::format("cuda:{}: {}", index, api.describe(result)));
  };
  int device = 0;
  check(api.cuInit(0));
  check(api.cuDeviceGet(&device, index));
  const auto attribute = [&](int which) {
    int value = 0;
    check(api.cuDeviceGetAttribute(&value, which, device));
    return static_cast<unsigned>(value);
  };
  return written(attribute(vendor::cu_pci_domain), attribute(vendor::cu_pci_bus), attribute(vendor::cu_pci_slot), 0);
}

std::string of_opencl_device(std::size_t index) {
  const std::vector<drivers::OpenClDevice> devices = drivers::find_opencl_devices();
  if (index >= devices.size()) throw DeviceError(fmt::format("there is no device opencl:{}", index));
  const auto query = [&](unsigned name, auto& value) {
    return vendor::opencl_api().clGetDeviceInfo(devices[index].id, name, sizeof value, &value, nullptr) == 0;
  };
  if (std::array<unsigned, 4> pci{}; query(vendor::cl_info_pci_bus, pci)) {
    return written(pci[0], pci[1], pci[2], pci[3]);
  }
  if (std::array<unsigned char, 24> topology{}; query(vendor::cl_info_amd_topology, topology)) {
    return written(0, topology[21], topology[22], topology[23]);
  }
  throw DeviceError(fmt::format("opencl:{} is no GPU, or does not tell its bus id", index));
}

}  // namespace

std::string bus_id_named(const std::string& name) {
  const std::size_t colon = name.find(':');
  const std::string api = name.substr(0, colon);
  const auto index = number_from<std::uint16_t>(colon == std::string::npos ? "0" : name.substr(colon + 1));
  if (api == "cuda" && index) return of_cuda_device(*index);
  if (api == "opencl" && index) return of_opencl_device(*index);

  std::vector<unsigned> numbers;
  for (const std::string_view part : split(name, ":.")) {
    const auto number = number_from<unsigned>(part, 16);
    if (!number) return {};
    numbers.push_back(*number);
  }
  if (numbers.size() == 3) return written(0, numbers[0], numbers[1], numbers[2]);
  return numbers.size() == 4 ? written(numbers[0], numbers[1], numbers[2], numbers[3]) : "";
}

}  // namespace isobit::diagnose
