#include "isobit/sensors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "diagnose/root.hpp"
#include "diagnose/sensors/bus_id.hpp"
#include "diagnose/sensors/drm_clients.hpp"
#include "diagnose/sensors/nvidia.hpp"
#include "diagnose/sensors/sysfs_gpu.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds first_interval{100};

bool needs_nvml(const diagnose::SysfsGpu& gpu) { return gpu.identity().driver == "nvidia"; }

}  // namespace

struct GpuSensors::State {
  explicit State(const std::filesystem::path& folder)
      : root(folder), cards(diagnose::SysfsGpu::find_all(root)), clients(root) {
    if (!root.is_live()) return;
    try {
      nvidia.emplace();
      // NVML's list stands: a container sees the host's other cards in /sys.
      std::erase_if(cards, needs_nvml);
    } catch (const DeviceError& error) {
      const bool is_expected = std::ranges::any_of(cards, needs_nvml) || root.status("/proc/driver/nvidia") ||
                               root.status("/dev/nvidiactl") || is_nvml_installed();
      if (is_expected) {
        problems.push_back(fmt::format("NVIDIA's GPUs cannot be read: {}. Run `isobit doctor`.", error.what()));
      }
    }
  }

  static bool is_nvml_installed() {
    try {
      vendor::nvml_api();
      return true;
    } catch (const DeviceError&) {
      return false;
    }
  }

  std::vector<GpuReading> read_cards() {
    const Clock::time_point now = Clock::now();
    const double seconds = last_read ? std::chrono::duration<double>(now - *last_read).count() : 0;
    last_read = now;
    const auto usage = std::ranges::all_of(cards, needs_nvml) ? std::nullopt : clients.read(seconds);

    std::vector<GpuReading> readings;
    for (diagnose::SysfsGpu& card : cards) {
      GpuReading& reading = readings.emplace_back(card.read(seconds));
      if (needs_nvml(card) && reading.problem.empty()) {
        reading.problem =
            root.is_live() ? "its readings need NVML" : "its readings come from the driver, not from files";
      }
      if (!usage || needs_nvml(card) || reading.bus_id.empty()) continue;
      if (const auto used = usage->find(reading.bus_id); used != usage->end()) {
        reading.processes = used->second.processes;
        if (!reading.load_percent) reading.load_percent = used->second.load_percent;
      } else if (!clients.some_are_hidden()) {
        reading.processes.emplace();
      }
    }
    return readings;
  }

  diagnose::Root root;
  std::optional<diagnose::NvidiaSensors> nvidia;
  std::vector<diagnose::SysfsGpu> cards;
  diagnose::DrmClients clients;
  std::optional<Clock::time_point> last_read;
  std::vector<std::string> problems;
};

GpuSensors::GpuSensors(const std::filesystem::path& root) : state_(std::make_unique<State>(root)) {}
GpuSensors::~GpuSensors() = default;
GpuSensors::GpuSensors(GpuSensors&&) noexcept = default;
GpuSensors& GpuSensors::operator=(GpuSensors&&) noexcept = default;

std::vector<GpuReading> GpuSensors::read() {
  State& state = *state_;
  // The counters of a copy do not move, and would give a load of zero.
  if (!state.last_read && state.root.is_live() && !std::ranges::all_of(state.cards, needs_nvml)) {
    state.read_cards();
    std::this_thread::sleep_for(first_interval);
  }
  std::vector<GpuReading> readings = state.nvidia ? state.nvidia->read() : std::vector<GpuReading>();
  std::ranges::move(state.read_cards(), std::back_inserter(readings));
  for (GpuReading& reading : readings) {
    if (!reading.processes) continue;
    for (GpuProcess& process : *reading.processes) {
      process.name = *state.root.read_line(fmt::format("/proc/{}/comm", process.pid));
    }
  }
  return readings;
}

GpuReading GpuSensors::read(const std::string& gpu) {
  const bool is_device = gpu.starts_with("cuda") || gpu.starts_with("opencl");
  if (is_device && !state_->root.is_live()) {
    throw DeviceError(fmt::format("'{}' names a device of this machine; under a root folder, give a bus id", gpu));
  }
  const std::string bus_id = diagnose::bus_id_named(gpu);
  std::vector<std::string> known;
  for (GpuReading& reading : read()) {
    if (!gpu.empty() && (bus_id.empty() ? reading.uuid == gpu : reading.bus_id == bus_id)) return std::move(reading);
    known.push_back(reading.bus_id);
  }
  throw DeviceError(fmt::format("there are no sensors for '{}': give a GPU's device name, bus id or UUID ({}){}{}", gpu,
                                known.empty() ? "no GPU was found" : fmt::format("found: {}", fmt::join(known, ", ")),
                                problems().empty() ? "" : ". ", fmt::join(problems(), " ")));
}

const std::vector<std::string>& GpuSensors::problems() const { return state_->problems; }

}  // namespace isobit
