// Devices as sysfs shows them.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "diagnose/doctor/machine.hpp"
#include "diagnose/doctor/probes/probe.hpp"
#include "diagnose/open_file.hpp"

namespace isobit::doctor {
namespace {

constexpr std::size_t most_devices = 256;

Checked responds(const Root& root, const std::string& folder) {
  // Reading would wake a sleeping card.
  if (*root.read_line(folder + "/power/runtime_status") == "suspended") return std::nullopt;
  const diagnose::OpenFile config(*root.host_path(folder + "/config"));
  // More than the ids, which are all ones for any virtual function.
  std::array<unsigned char, 12> start{};
  const ssize_t count = config ? ::read(config.descriptor(), start.data(), start.size()) : 0;
  if (count <= 0) return std::nullopt;
  return std::count(start.begin(), start.begin() + count, 0xff) != count;
}

std::string driver_of(const Root& root, const std::string& folder) {
  if (const auto link = root.read_link(folder + "/driver")) return file_name(*link);
  return after(*root.read(folder + "/uevent"), "DRIVER=");
}

std::optional<std::int64_t> count_if_active(const Root& root, const std::string& name) {
  const std::string line = *root.read_line("/sys/firmware/acpi/interrupts/" + name);
  const Lines states = words(line);
  if (std::ranges::count(states, "disabled") + std::ranges::count(states, "masked") > 0) return std::nullopt;
  return leading_number(line);
}

}  // namespace

void probe_pci(const Probe& probe) {
  const std::string devices = "/sys/bus/pci/devices";
  const auto names = probe.root.list(devices);
  if (!names) {
    if (!probe.facts.kernel.wsl) probe.skip("PCI devices", names.problem);
    return;
  }
  std::vector<PciDevice> found;
  bool is_complete = true;
  for (const std::string& name : *names) {
    const std::string folder = devices + '/' + name;
    const auto number = [&](const char* file) {
      const auto line = probe.root.read_line(folder + file);
      const int value = leading_int(*line, -1, 16);
      if (value < 0) probe.skip("PCI device " + name, line ? folder + file + " holds no number" : line.problem);
      is_complete &= value >= 0;
      return std::max(value, 0);
    };
    const int vendor = number("/vendor");
    if (vendor != nvidia_vendor && vendor != amd_vendor && vendor != intel_vendor) continue;
    const int kind = number("/class") >> 8;
    const bool may_compute = kind >> 8 == 0x03 || (vendor != intel_vendor && (kind >> 8 == 0x12 || kind == 0x0680));
    if (!may_compute || found.size() == most_devices) continue;
    found.push_back({name, vendor, leading_int(*probe.root.read_line(folder + "/device"), 0, 16), kind,
                     driver_of(probe.root, folder),
                     vendor == nvidia_vendor ? responds(probe.root, folder) : std::nullopt});
  }
  // A device that could not be read may be the GPU.
  if (is_complete || !found.empty()) probe.facts.pci = std::move(found);
}

void probe_amd(const Probe& probe) {
  const std::string nodes = "/sys/class/kfd/kfd/topology/nodes";
  Lines& targets = probe.facts.amd_targets;
  for (const std::string& name : probe.names_in(nodes)) {
    const int version = leading_int(after(*probe.root.read(nodes + '/' + name + "/properties"), "gfx_target_version"));
    const std::string target = fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
    if (version > 0 && std::ranges::count(targets, target) == 0) targets.push_back(target);
  }
}

void probe_acpi(const Probe& probe) {
  // Below this a storm has hardly begun, and is not worth the wait for a second reading.
  constexpr std::int64_t worth_watching = 10'000;
  constexpr std::chrono::milliseconds watch(150);
  const auto names = probe.root.list("/sys/firmware/acpi/interrupts");
  if (!probe.found(names).has_value()) probe.skip("ACPI interrupts", names.problem);
  std::vector<AcpiEvent>& events = probe.facts.acpi_events;
  for (const std::string& name : *names) {
    if (!name.starts_with("gpe") || name == "gpe_all" || events.size() == most_devices) continue;
    const std::int64_t count = count_if_active(probe.root, name).value_or(0);
    if (count >= worth_watching) events.push_back({name, count, std::nullopt});
  }
  if (events.empty() || !probe.root.is_live()) return;
  const auto start = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(watch);
  for (AcpiEvent& event : events) {
    const std::int64_t rise = count_if_active(probe.root, event.name).value_or(event.count) - event.count;
    event.per_second = rise * std::chrono::seconds(1) / (std::chrono::steady_clock::now() - start);
  }
}

void probe_displays(const Probe& probe) {
  const std::string drm = "/sys/class/drm/";
  for (const std::string& name : probe.names_in(drm)) {
    if (!contains(name, "-") || driver_of(probe.root, drm + name.substr(0, name.find('-')) + "/device") != "nvidia")
      continue;
    if (*probe.root.read_line(drm + name + "/status") == "connected" &&
        *probe.root.read_line(drm + name + "/enabled") == "disabled") {
      probe.facts.lit_but_disabled.push_back(name);
    }
  }
}

}  // namespace isobit::doctor
