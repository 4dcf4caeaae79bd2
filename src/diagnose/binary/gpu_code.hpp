#pragma once

#include <functional>
#include <string>
#include <vector>

#include "diagnose/binary/bytes.hpp"
#include "isobit/gpu_code.hpp"

namespace isobit::diagnose {

/// One piece of GPU code where it lies in a file.
struct StoredImage {
  GpuTarget target;
  Bytes stored;
  std::uint64_t size = 0;  ///< Uncompressed.
};

using ModuleVisitor = std::function<void(const std::vector<StoredImage>&)>;

/// Visits each module, and returns the format and `not_checked`. Throws `IoError`, without the path.
GpuCode visit_gpu_modules(const Bytes& file, const ModuleVisitor& visit);
/// As `inspect_gpu_code`. Throws `IoError`, without the path.
GpuCode read_gpu_code(const Bytes& file);

}  // namespace isobit::diagnose
