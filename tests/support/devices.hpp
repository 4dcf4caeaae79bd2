#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "isobit/isobit.hpp"

namespace isobit::test {

/// The devices that `ISOBIT_TEST_DEVICES` lists with commas, or else all usable ones. "cpu" stands for each instruction
/// set that this processor runs, as "cpu/avx2". A listed device that is missing fails its tests.
std::vector<std::string> device_names();

/// A queue on one of those, with tuning settings. Equal arguments give the same queue, whose kernels are then reused.
Device open_for_test(const std::string& name, const std::string& tuning = "");

class OnEveryDevice : public testing::TestWithParam<std::string> {
 protected:
  static Device device(const std::string& tuning = "") { return open_for_test(GetParam(), tuning); }
  static bool on_cpu() { return GetParam().starts_with("cpu"); }
  /// An OpenCL implementation on the CPU takes about a second to build each kernel.
  static bool compiles_slowly() { return !on_cpu() && !device().info().is_gpu; }
  /// Whether billions of elements take only seconds.
  static bool is_fast();
};

std::string test_name(const testing::TestParamInfo<std::string>& info);

}  // namespace isobit::test

/// Declares a suite whose TEST_P cases run on every device.
#define IB_SUITE_ON_EVERY_DEVICE(Suite)        \
  using Suite = ::isobit::test::OnEveryDevice; \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::isobit::test::device_names()), ::isobit::test::test_name)
