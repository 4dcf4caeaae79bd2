// `--device auto` decides before any GPU's driver is loaded, since loading it takes longer than most jobs. So it goes
// by a typical GPU, not by the one at hand. docs/profiling.md has the measurements behind these figures.

#include "device_choice.hpp"

#include <cstdlib>

namespace isobit::cli {
namespace {

constexpr double operations_per_kernel_byte = 3;
constexpr double matmul_speed_up = 8;
constexpr double cpu_operations_per_second = 8e9;  // For each thread.
constexpr double gpu_operations_per_second = 5e12;
constexpr double transfer_bytes_per_second = 10e9;
constexpr double gpu_start_seconds = 0.3;
constexpr double compilation_seconds = 0.3;

bool is_sooner_on_gpu(const JobSize& job) {
  const double on_cpu = job.operations / cpu_operations_per_second / Device::cpu().info().compute_units;
  const double on_gpu = gpu_start_seconds + compilation_seconds +
                        (job.bytes_in + job.bytes_out) / transfer_bytes_per_second +
                        job.operations / gpu_operations_per_second;
  return on_gpu < on_cpu;
}

}  // namespace

Option device_option() {
  return {Option::Kind::value, "--device",
          "auto, cpu, cuda[:N] or opencl[:N]. Default: $ISOBIT_DEVICE, else auto: whichever should finish first",
          "DEVICE"};
}

bool is_device_automatic(const Invocation& invocation) {
  if (invocation.has("--device")) return invocation.value("--device") == "auto";
  const char* name = std::getenv("ISOBIT_DEVICE");
  return name == nullptr || *name == '\0' || std::string_view(name) == "auto";
}

JobSize job_size_of(const WorkEstimate& estimate) {
  const double arithmetic = estimate.operations - estimate.matmul_operations * (1 - 1 / matmul_speed_up);
  // Never empty, however little there is to do.
  return {estimate.bytes_uploaded, estimate.bytes_downloaded,
          1 + arithmetic + operations_per_kernel_byte * estimate.kernel_bytes, estimate.peak_bytes,
          estimate.largest_array_bytes};
}

Device chosen_device(const Invocation& invocation, const JobSize& job) {
  if (!is_device_automatic(invocation)) {
    return invocation.has("--device") ? Device::open(invocation.value("--device")) : Device::preferred();
  }
  const bool is_empty = job.bytes_in == 0 && job.bytes_out == 0 && job.operations == 0;
  if (is_empty) return Device::open("auto");
  if (!is_sooner_on_gpu(job)) return Device::cpu();
  const Device gpu = Device::open("auto");
  const WorkEstimate needs{.peak_bytes = job.bytes_held, .largest_array_bytes = job.largest_array_bytes};
  return has_room_for(gpu, needs) ? gpu : Device::cpu();
}

}  // namespace isobit::cli
