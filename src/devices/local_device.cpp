#include "devices/local_device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <vector>

#include "drivers/drivers.hpp"
#include "isobit/communicator.hpp"
#include "isobit/error.hpp"
#include "isobit/print.hpp"

namespace isobit {
namespace {

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number >= 0 ? std::optional(number) : std::nullopt;
}

int rank_from_launcher(const RankSurroundings& surroundings) {
  // Inner launchers first: torchrun may run under mpirun, and either under srun, whose number then is the launcher's.
  for (const char* name : {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    const std::string text = surroundings.variable(name).value_or("");
    if (text.empty()) continue;
    if (const std::optional<int> rank = whole_number(text)) return *rank;
    throw ValueError(fmt::format("local_device: {} must be a rank's number, but is '{}'", name, printable(text)));
  }
  return 0;
}

/// The node-wide numbers of the GPUs that Slurm has given to this step or job.
std::vector<int> allocated_gpus(const RankSurroundings& surroundings) {
  for (const char* name : {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}) {
    const std::string text = surroundings.variable(name).value_or("");
    if (text.empty()) continue;
    std::vector<int> gpus;
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = std::min(text.find(',', start), text.size());
      const std::optional<int> gpu = whole_number(std::string_view(text).substr(start, end - start));
      if (!gpu) {
        throw ValueError(fmt::format("local_device: {} must list GPUs by number, but is '{}'", name, printable(text)));
      }
      gpus.push_back(*gpu);
      start = end + 1;
    }
    return gpus;
  }
  return {};
}

int choose_gpu(std::string_view api, int visible, int rank, const RankSurroundings& surroundings) {
  const auto is_set = [&](const char* name) { return surroundings.variable(name).has_value(); };
  const bool is_masked = is_set("CUDA_VISIBLE_DEVICES") ||
                         (api == "opencl" && (is_set("ROCR_VISIBLE_DEVICES") || is_set("GPU_DEVICE_ORDINAL")));
  // A mask or a cgroup leaves only the job's own GPUs in sight, numbered afresh.
  const std::vector<int> allocated = is_masked ? std::vector<int>() : allocated_gpus(surroundings);
  if (allocated.empty() || visible <= std::ssize(allocated) || std::ranges::max(allocated) >= visible) {
    return rank % visible;
  }
  return allocated[rank % allocated.size()];
}

int count_gpus(std::string_view api) {
  try {
    const auto devices = api == "cuda" ? drivers::list_cuda_devices() : drivers::list_opencl_devices();
    return static_cast<int>(std::ranges::count(devices, true, &DeviceInfo::is_gpu));
  } catch (const DeviceError&) {
    return 0;
  }
}

}  // namespace

std::string local_device_name(std::optional<int> local_rank, const RankSurroundings& surroundings) {
  if (local_rank && *local_rank < 0) {
    throw ValueError(fmt::format("local_device: a local rank must not be negative, but is {}", *local_rank));
  }
  std::string chosen = surroundings.variable("ISOBIT_DEVICE").value_or("");
  const bool is_free = chosen.empty() || chosen == "auto";
  for (const std::string_view api : {"cuda", "opencl"}) {
    const int visible = is_free || chosen == api ? surroundings.gpu_count(api) : 0;
    if (visible == 0) continue;
    const int rank = local_rank ? *local_rank : rank_from_launcher(surroundings);
    return fmt::format("{}:{}", api, choose_gpu(api, visible, rank, surroundings));
  }
  return is_free ? "cpu" : chosen;
}

Device local_device(std::optional<int> local_rank) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
  };
  return Device::open(local_device_name(local_rank, {variable, count_gpus}));
}

}  // namespace isobit
