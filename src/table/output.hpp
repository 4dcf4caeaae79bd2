#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "io/file_error.hpp"
#include "io/output_file.hpp"

namespace isobit::table {

using ByteSink = std::function<void(std::string_view)>;

/// The file gets its name only once `produce` has returned. Only errors in writing are put down to it.
inline void write_atomically(const std::filesystem::path& path, std::uint64_t least_size,
                             const std::function<void(const ByteSink&)>& produce) {
  const std::string name = path.string();
  std::optional<OutputFile> file;
  naming_errors(name, [&] { file.emplace(path, least_size); });
  produce([&](std::string_view bytes) { naming_errors(name, [&] { file->write(std::as_bytes(std::span(bytes))); }); });
  naming_errors(name, [&] { file->commit(); });
}

}  // namespace isobit::table
