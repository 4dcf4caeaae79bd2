#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/input_file.hpp"

namespace isobit {

/// What an archive's directory claims about a member. None of it has been checked.
struct ZipEntry {
  std::string name;
  bool encrypted = false;
  std::uint16_t method = 0;
  std::uint32_t checksum = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  std::uint64_t header_offset = 0;
};

/// Reads the directory at the end of a zip or zip64 archive.
std::vector<ZipEntry> read_zip_directory(InputFile& file);

}  // namespace isobit
