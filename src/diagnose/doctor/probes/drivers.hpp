#pragma once

#include <chrono>
#include <optional>

#include "diagnose/doctor/facts.hpp"
#include "diagnose/doctor/probes/child.hpp"

namespace isobit::doctor {

/// Asks CUDA, NVML and OpenCL side by side, from construction on.
class DriverQuestions {
 public:
  explicit DriverQuestions(std::chrono::milliseconds time_limit);
  void collect(Facts& facts);

 private:
  std::chrono::milliseconds time_limit_;
  ChildQuestion cuda_;
  ChildQuestion nvml_;
  std::optional<ChildQuestion> opencl_;
};

}  // namespace isobit::doctor
