#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "io/descriptor.hpp"
#include "io/removed_if_killed.hpp"

namespace isobit {

/// A file that appears under its name only on `commit`. Where the file system allows, it has no name at all until then,
/// so that even a killed process leaves nothing behind. Pipes, devices and inherited descriptors are written directly.
class OutputFile {
 public:
  /// Fails at once if there is no room for `size` bytes.
  OutputFile(const std::filesystem::path& path, std::uint64_t size);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes) const { descriptor_.write(bytes); }
  /// For another program to write to.
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }
  void commit();

 private:
  void open_temporary(unsigned mode);

  std::filesystem::path target_;     ///< Empty when writing directly.
  std::filesystem::path temporary_;  ///< Empty while there is no name to remove.
  std::optional<RemovedIfKilled> removal_;
  Descriptor descriptor_;
};

}  // namespace isobit
