#include "command.hpp"

namespace isobit::cli {

Option device_option() {
  return {Option::Kind::value, "--device",
          "cpu, cuda[:N] or opencl[:N]. Default: $ISOBIT_DEVICE, else a GPU, else the CPU", "DEVICE"};
}

Device chosen_device(const Invocation& invocation, const JobSize& /*job*/) {
  return invocation.has("--device") ? Device::open(invocation.value("--device")) : Device::preferred();
}

}  // namespace isobit::cli
