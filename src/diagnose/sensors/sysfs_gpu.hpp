#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/root.hpp"
#include "isobit/sensors.hpp"

namespace isobit::diagnose {

/// A card of /sys/class/drm.
class SysfsGpu {
 public:
  /// NVIDIA's, AMD's and Intel's, by card number.
  static std::vector<SysfsGpu> find_all(const Root& root);

  [[nodiscard]] const GpuReading& identity() const { return identity_; }
  /// All but what comes from processes. `seconds` have passed since the last call.
  GpuReading read(double seconds);

 private:
  SysfsGpu(Root root, const std::string& card);

  /// From the first of `paths` that holds an integer, divided by `unit`.
  [[nodiscard]] std::optional<double> number(const std::vector<std::string>& paths, double unit = 1) const;
  std::optional<double> power(double seconds);
  [[nodiscard]] std::optional<std::vector<std::string>> intel_throttle_reasons() const;
  [[nodiscard]] std::optional<std::vector<std::string>> amd_throttle_reasons() const;

  Root root_;
  /// Folders with their links resolved, each ending in a slash.
  std::string card_;
  std::string device_;
  std::string hwmon_;
  GpuReading identity_;
  std::optional<double> last_joules_;
};

}  // namespace isobit::diagnose
