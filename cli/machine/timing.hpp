#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>

#include "isobit/device.hpp"

namespace isobit::cli::machine {

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median of five results of `timing`, after one that warms up.
template <class Timing>
double median_of(const Timing& timing) {
  timing();
  std::array<double, 5> times{};
  for (double& time : times) time = timing();
  std::ranges::sort(times);
  return std::max(times[2], 1e-9);
}

template <class Work>
double median_seconds(const Device& device, const Work& work) {
  return median_of([&] {
    return seconds_of([&] {
      work();
      device.finish();
    });
  });
}

/// Beyond any cache where that is affordable, and small enough to leave most of the memory alone.
inline std::int64_t large_bytes(const DeviceInfo& info) {
  constexpr std::uint64_t mebibyte = 1 << 20;
  const std::uint64_t wanted = (info.is_gpu ? 1024 : 256) * mebibyte;
  return static_cast<std::int64_t>(std::clamp(std::bit_floor(info.memory_bytes / 8), mebibyte, wanted));
}

}  // namespace isobit::cli::machine
