#include "diagnose/sensors/nvidia.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "isobit/error.hpp"

namespace isobit::diagnose {
namespace {

using vendor::NvmlApi;
using vendor::NvmlResult;

template <class Query, class... Arguments>
std::optional<double> number(double unit, Query query, Arguments... arguments) {
  unsigned value = 0;
  return query(arguments..., &value) == 0 ? std::optional(value / unit) : std::nullopt;
}

template <class Query>
std::string text(Query query, void* gpu) {
  std::array<char, vendor::nvml_text_size + 1> buffer{};
  return query(gpu, buffer.data(), vendor::nvml_text_size) == 0 ? buffer.data() : "";
}

/// `query(items, count)` fills a list that may grow between two calls.
template <class Item, class Query>
NvmlResult fill(std::vector<Item>& items, Query query) {
  constexpr unsigned spare = 128;
  constexpr unsigned most = 1 << 20;
  NvmlResult result = vendor::nvml_insufficient_size;
  unsigned count = 0;
  for (int attempt = 0; attempt < 4 && result == vendor::nvml_insufficient_size; ++attempt) {
    count = std::min(count, most) + spare;
    items.assign(count, Item{});
    result = query(items.data(), &count);
  }
  items.resize(result == 0 ? std::min<std::size_t>(count, items.size()) : 0);
  return result;
}

void read_memory(const NvmlApi& api, void* gpu, GpuReading& reading) {
  if (vendor::NvmlMemoryV2 memory; api.nvmlDeviceGetMemoryInfo_v2(gpu, &memory) == 0) {
    reading.memory_used_bytes = memory.used;
    reading.memory_total_bytes = memory.total;
  } else if (vendor::NvmlMemory older{}; api.nvmlDeviceGetMemoryInfo(gpu, &older) == 0) {
    reading.memory_used_bytes = older.used;
    reading.memory_total_bytes = older.total;
  }
}

std::optional<std::vector<std::string>> throttle_reasons(const NvmlApi& api, void* gpu) {
  unsigned long long bits = 0;
  if (api.nvmlDeviceGetCurrentClocksEventReasons(gpu, &bits) != 0 &&
      api.nvmlDeviceGetCurrentClocksThrottleReasons(gpu, &bits) != 0) {
    return std::nullopt;
  }
  constexpr std::array<std::pair<unsigned long long, const char*>, 8> names{{
      {vendor::nvml_slow_power_limit, "power_limit"},
      {vendor::nvml_slow_thermal, "thermal"},
      {vendor::nvml_slow_hardware_thermal, "hardware_thermal"},
      {vendor::nvml_slow_power_brake, "power_brake"},
      {vendor::nvml_slow_hardware, "hardware_slowdown"},
      {vendor::nvml_slow_clock_setting, "clock_setting"},
      {vendor::nvml_slow_sync_boost, "sync_boost"},
      {vendor::nvml_slow_display_clock, "display_clock"},
  }};
  std::vector<std::string> reasons;
  for (const auto& [bit, name] : names) {
    if ((bits & bit) != 0) reasons.emplace_back(name);
    bits &= ~bit;
  }
  constexpr unsigned long long idle = 1;
  if ((bits & ~idle) != 0) reasons.emplace_back("other");
  return reasons;
}

std::optional<std::vector<GpuProcess>> running_processes(const NvmlApi& api, void* gpu) {
  std::map<unsigned, GpuProcess> by_pid;
  bool answered = false;
  for (const auto query : {api.nvmlDeviceGetComputeRunningProcesses_v2, api.nvmlDeviceGetGraphicsRunningProcesses_v2}) {
    std::vector<vendor::NvmlProcess> found;
    answered |= fill(found, [&](vendor::NvmlProcess* items, unsigned* count) { return query(gpu, count, items); }) == 0;
    // One process has an entry for each MIG instance, and appears in both lists if it does both kinds of work.
    std::map<unsigned, GpuProcess> listed;
    for (const vendor::NvmlProcess& entry : found) {
      GpuProcess& process = listed[entry.pid];
      process.pid = static_cast<int>(entry.pid);
      if (entry.memory_bytes != ~0ULL) process.memory_bytes = process.memory_bytes.value_or(0) + entry.memory_bytes;
    }
    by_pid.merge(listed);
  }
  if (!answered) return std::nullopt;
  std::vector<GpuProcess> processes;
  processes.reserve(by_pid.size());
  for (auto& [pid, process] : by_pid) processes.push_back(std::move(process));
  return processes;
}

}  // namespace

NvidiaSensors::NvidiaSensors() : api_(vendor::nvml_api()) {
  if (const NvmlResult result = api_.nvmlInit_v2(); result != 0) throw DeviceError(api_.describe(result));
  unsigned count = 0;
  if (const NvmlResult result = api_.nvmlDeviceGetCount_v2(&count); result != 0) {
    api_.nvmlShutdown();
    throw DeviceError(api_.describe(result));
  }
  for (unsigned index = 0; index < count; ++index) gpus_.push_back(open(index));
}

NvidiaSensors::~NvidiaSensors() { api_.nvmlShutdown(); }

NvidiaSensors::Gpu NvidiaSensors::open(unsigned index) const {
  Gpu gpu;
  GpuReading& constants = gpu.constants;
  constants.vendor = "NVIDIA";
  constants.driver = "nvidia";
  if (const NvmlResult result = api_.nvmlDeviceGetHandleByIndex_v2(index, &gpu.handle); result != 0) {
    constants.name = "NVIDIA GPU";
    constants.problem = api_.describe(result);
    return gpu;
  }
  constants.name = text(api_.nvmlDeviceGetName, gpu.handle);
  constants.uuid = text(api_.nvmlDeviceGetUUID, gpu.handle);
  if (vendor::NvmlPciInfo pci{}; api_.nvmlDeviceGetPciInfo_v3(gpu.handle, &pci) == 0) {
    constants.bus_id = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
    // Only the text gives the function, which is not 0 for a virtual one.
    const std::string_view written(pci.bus_id, sizeof pci.bus_id - 1);
    if (const std::size_t dot = written.find('.'); dot != std::string_view::npos) {
      constants.bus_id.back() = pci.bus_id[dot + 1];
    }
  }
  constants.max_clock_mhz = number(1, api_.nvmlDeviceGetMaxClockInfo, gpu.handle, vendor::nvml_clock_graphics);
  return gpu;
}

void NvidiaSensors::add_process_loads(Gpu& gpu, std::vector<GpuProcess>& processes) const {
  std::vector<vendor::NvmlProcessLoad> samples;
  const NvmlResult result = fill(samples, [&](vendor::NvmlProcessLoad* items, unsigned* count) {
    return api_.nvmlDeviceGetProcessUtilization(gpu.handle, items, count, gpu.last_load_sample);
  });
  if (result != 0) return;
  std::ranges::sort(samples, {}, &vendor::NvmlProcessLoad::time);
  for (const vendor::NvmlProcessLoad& sample : samples) {
    gpu.last_load_sample = std::max(gpu.last_load_sample, sample.time);
    const auto process = std::ranges::find(processes, static_cast<int>(sample.pid), &GpuProcess::pid);
    if (process != processes.end() && sample.sm <= 100) process->load_percent = sample.sm;
  }
}

GpuReading NvidiaSensors::read(Gpu& gpu) const {
  GpuReading reading = gpu.constants;
  if (!reading.problem.empty()) return reading;
  vendor::NvmlUtilization load{};
  if (const NvmlResult result = api_.nvmlDeviceGetUtilizationRates(gpu.handle, &load); result == 0) {
    reading.load_percent = load.gpu;
    reading.memory_load_percent = load.memory;
  } else if (result == vendor::nvml_gpu_lost) {
    reading.problem = api_.describe(result);
    return reading;
  }
  read_memory(api_, gpu.handle, reading);
  reading.temperature_celsius = number(1, api_.nvmlDeviceGetTemperature, gpu.handle, vendor::nvml_temperature_gpu);
  reading.power_watts = number(1000, api_.nvmlDeviceGetPowerUsage, gpu.handle);
  reading.power_limit_watts = number(1000, api_.nvmlDeviceGetEnforcedPowerLimit, gpu.handle);
  reading.clock_mhz = number(1, api_.nvmlDeviceGetClockInfo, gpu.handle, vendor::nvml_clock_graphics);
  reading.memory_clock_mhz = number(1, api_.nvmlDeviceGetClockInfo, gpu.handle, vendor::nvml_clock_memory);
  reading.fan_percent = number(1, api_.nvmlDeviceGetFanSpeed, gpu.handle);
  reading.throttle_reasons = throttle_reasons(api_, gpu.handle);
  reading.processes = running_processes(api_, gpu.handle);
  if (reading.processes && !reading.processes->empty()) add_process_loads(gpu, *reading.processes);
  return reading;
}

std::vector<GpuReading> NvidiaSensors::read() {
  std::vector<GpuReading> readings;
  readings.reserve(gpus_.size());
  for (Gpu& gpu : gpus_) readings.push_back(read(gpu));
  return readings;
}

}  // namespace isobit::diagnose
