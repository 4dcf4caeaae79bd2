#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

namespace isobit::test {

/// Makes the checksum of a stored partial result fit, so that a change reaches the checks behind it.
inline std::vector<std::byte> resealed(std::vector<std::byte> bytes) {
  if (bytes.size() <= 16) return bytes;
  const auto sum =
      static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(&bytes[16]), bytes.size() - 16));
  std::memcpy(&bytes[12], &sum, sizeof sum);
  return bytes;
}

}  // namespace isobit::test
