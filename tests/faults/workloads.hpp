#pragma once

#include <functional>
#include <string>
#include <vector>

#include "isobit/isobit.hpp"

namespace isobit::test {

/// Runs a step. If that fails and the failure is forgiven, runs it again, on the objects that the failure left.
struct Steps {
  std::function<void(const Error&)> forgive = {};

  template <class Step>
  auto operator()(const Step& step) const {
    try {
      return step();
    } catch (const Error& error) {
      if (!forgive) throw;
      forgive(error);
    }
    return step();
  }
};

/// A short use of one module. Its text shows every bit of its results, and is the same on the CPU.
struct Workload {
  std::string name;
  /// Each `seed` gives other data to the same kernels.
  std::string (*run)(const Device& device, int seed, const Steps& step);
};

const std::vector<Workload>& workloads();

}  // namespace isobit::test
