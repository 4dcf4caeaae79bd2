#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// Load, temperature, memory, power and clocks of NVIDIA, AMD and Intel GPUs. Link isobit::diagnose.
// A reading that a GPU does not give is empty. Names come from the system: show them through `printable`.

namespace isobit {

struct GpuProcess {
  int pid = 0;
  std::string name = {};  ///< Empty for a process that we cannot see, such as one outside our container.
  std::optional<std::uint64_t> memory_bytes = {};
  std::optional<double> load_percent = {};
};

struct GpuReading {
  std::string name;
  std::string vendor;   ///< "NVIDIA", "AMD" or "Intel".
  std::string driver;   ///< The kernel's: "nvidia", "amdgpu", "i915", "xe".
  std::string bus_id;   ///< "0000:01:00.0".
  std::string uuid;     ///< NVIDIA only.
  std::string problem;  ///< Why there are no readings at all, such as that the GPU is asleep. Usually empty.

  std::optional<double> load_percent;
  std::optional<double> memory_load_percent;  ///< The share of time in which memory was read or written.
  std::optional<double> temperature_celsius;
  std::optional<std::uint64_t> memory_used_bytes;
  std::optional<std::uint64_t> memory_total_bytes;
  std::optional<double> power_watts;
  std::optional<double> power_limit_watts;
  std::optional<double> clock_mhz;
  std::optional<double> max_clock_mhz;
  std::optional<double> memory_clock_mhz;
  std::optional<double> fan_percent;
  std::optional<double> fan_rpm;
  /// Of "power_limit", "current_limit", "thermal", "hardware_thermal", "power_brake", "hardware_slowdown",
  /// "clock_setting", "sync_boost", "display_clock" and "other". An idle GPU is not throttled.
  std::optional<std::vector<std::string>> throttle_reasons;
  std::optional<std::vector<GpuProcess>> processes;  ///< By pid.
};

/// Keeps the drivers open between readings. Use it from one thread at a time.
class GpuSensors {
 public:
  /// With `root`, reads /sys and /proc under that folder and calls no driver. Throws `IoError` if it is no folder.
  explicit GpuSensors(const std::filesystem::path& root = {});
  ~GpuSensors();
  GpuSensors(GpuSensors&&) noexcept;
  GpuSensors& operator=(GpuSensors&&) noexcept;

  /// Every GPU: NVIDIA's in nvidia-smi's order, then the others. Readings that come from counters, such as an Intel
  /// GPU's load, are averages since the last call; the first call waits 0.1 s for them.
  std::vector<GpuReading> read();
  /// One GPU, by a device name ("cuda:0", "opencl:1"), a bus id or a UUID. Throws `DeviceError` if there is none such.
  GpuReading read(const std::string& gpu);
  /// Why GPUs may be missing from the list, such as a driver that does not start.
  [[nodiscard]] const std::vector<std::string>& problems() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace isobit
