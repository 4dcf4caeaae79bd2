#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

namespace isobit {

using ByteSink = std::function<void(std::string_view)>;

struct OutputOptions {
  /// Writing fails at once if there is no room for this.
  std::uint64_t least_size = 0;
  bool gzip = false;
};

/// The file gets its name only once `produce` has returned. Only errors in writing are put down to it.
void write_atomically(const std::filesystem::path& path, const OutputOptions& options,
                      const std::function<void(const ByteSink&)>& produce);

}  // namespace isobit
