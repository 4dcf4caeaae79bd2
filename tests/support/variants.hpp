#pragma once

#include <string>
#include <vector>

#include "support/devices.hpp"

// For tests whose reference values cost more than the work, and so are computed once for all devices.

namespace isobit::test {

struct Variant {
  std::string label;
  Device device;
};

/// Each test device that has `dtype`, with each of the tunings.
inline std::vector<Variant> variants(DType dtype, const std::vector<std::string>& tunings = {""}) {
  std::vector<Variant> all;
  for (const std::string& name : device_names()) {
    if (dtype == DType::f64 && !open_for_test(name).info().has_f64) continue;
    for (const std::string& tuning : tunings) all.push_back({name + " " + tuning, open_for_test(name, tuning)});
  }
  return all;
}

/// An OpenCL implementation on the CPU takes seconds to build the kernels of each exact reduction.
inline bool compiles_slowly(const Device& device) { return device.name() != "cpu" && !device.info().is_gpu; }

/// Every way in which a test device can take an exact sum of `dtype`. Unless `thorough`, a device that compiles slowly
/// takes only its usual one.
inline std::vector<Variant> summation_paths(DType dtype, bool thorough = false) {
  std::vector<Variant> all;
  for (const std::string& name : device_names()) {
    const Device usual = open_for_test(name);
    if (dtype == DType::f64 && !usual.info().has_f64) continue;
    all.push_back({name, usual});
    if (!thorough && compiles_slowly(usual)) continue;
    all.push_back({name + " integer_path=1", open_for_test(name, "integer_path=1")});
    if (dtype != DType::f32 || usual.name() == "cpu") continue;
    all.push_back({name + " f32_sums=1", open_for_test(name, "f32_sums=1")});
  }
  return all;
}

}  // namespace isobit::test
