#pragma once

#include <cstdint>

namespace isobit {

/// For its lifetime, this thread rounds to nearest, keeps subnormals and does not trap. A program linked with
/// -ffast-math starts with subnormals flushed to zero, which would change our results.
class StandardFloatMode {
 public:
  StandardFloatMode();
  ~StandardFloatMode();
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  std::uint64_t saved_;
};

}  // namespace isobit
