#pragma once

#include <chrono>
#include <ctime>

namespace isobit {

/// A steady time that is good to some milliseconds, and cheap enough for the smallest call.
inline std::chrono::milliseconds coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::milliseconds(now.tv_sec * 1000 + now.tv_nsec / 1'000'000);
}

}  // namespace isobit
