#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace isobit {

/// What `local_device` goes by.
struct RankSurroundings {
  /// An environment variable; nothing if it is unset.
  std::function<std::optional<std::string>(const char*)> variable;
  /// The GPUs that "cuda" or "opencl" shows to this process.
  std::function<int(std::string_view api)> gpu_count;
};

/// The name of the device that `local_device` opens.
std::string local_device_name(std::optional<int> local_rank, const RankSurroundings& surroundings);

}  // namespace isobit
