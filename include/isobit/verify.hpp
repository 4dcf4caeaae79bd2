#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isobit/compare.hpp"
#include "isobit/io.hpp"

namespace isobit {

/// One operation on one fixed input.
struct CheckResult {
  std::string area;
  /// The operation, "/", and its type or variant: "exp/float32".
  std::string name;
  std::string digest;
  /// Built into the library. Empty, which fails the check, if none has been recorded.
  std::string expected;
  /// For a failed check, where the device (`a`) first departs from the reference (`b`), if it does.
  std::optional<DifferingElement> first_difference = std::nullopt;
  /// For a failed check that has no elements to compare: its result has another shape, or the operation threw. Checks
  /// run in batches, and one that throws gives a single result, with a name such as "sorting/batch 2".
  std::string problem = {};

  [[nodiscard]] bool passed() const { return problem.empty() && digest == expected; }
};

struct VerifyOptions {
  /// Some of `verify_areas()`. Empty means all.
  std::vector<std::string> areas = {};
  /// Where a failed check is repeated to find the first differing element. The default is the CPU.
  std::optional<Device> reference = std::nullopt;
  /// Counts batches of checks, not bytes.
  Progress progress = {};
};

/// The groups that checks fall into, such as "maths", in the order in which they run.
std::vector<std::string> verify_areas();

/// Runs every operation on fixed inputs, and compares each result's digest with the one built into the library. Checks
/// that need f64 are left out on a device that lacks it. Throws `ValueError` for an unknown area, and `DeviceError` if
/// the device is lost.
std::vector<CheckResult> verify(const Device& device, const VerifyOptions& options = {});

}  // namespace isobit
