#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "isobit/array.hpp"

// Files stream to and from the device in pieces, and every bit is kept. A file that cannot be read or written, is
// malformed, or holds a type that arrays lack gives an `IoError` that names it.

namespace isobit {

/// Told, after each piece, how many bytes are done. It may throw to abandon the work, and must not use the device.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

/// Reads a .npy file, or a .npz archive that holds one array. The content decides which, not the name.
Array load(const std::filesystem::path& path, const Device& device = Device::preferred(),
           const Progress& progress = {});

/// Reads one array of a .npz archive.
Array load_member(const std::filesystem::path& path, std::string_view member,
                  const Device& device = Device::preferred(), const Progress& progress = {});

/// The names of the arrays in a .npz archive, in stored order and without ".npy".
std::vector<std::string> list_members(const std::filesystem::path& path);

/// Writes a row-major, little-endian .npy file; or, for a name that ends in .csv, .tsv or .txt, perhaps with .gz, a
/// line of text for each row. The name of any other known format is refused. The file appears whole or not at all.
/// Symbolic links are followed, and a file that is replaced keeps its permissions. Pipes and devices are written
/// directly.
void save(const std::filesystem::path& path, const Array& array, const Progress& progress = {});

/// Throws `IoError` if both name one regular file, by whatever links. Converters call it before they write.
void refuse_to_replace(const std::filesystem::path& input, const std::filesystem::path& output);

/// 32 hex digits that identify type, shape and bits, and never change between versions. They are the XXH3-128 of
///   1. the type's name, ":", the lengths in decimal joined by ",", and a line feed: "float32:2,3\n";
///   2. the elements in row-major order, little-endian.
/// The hash detects accidents; it is not cryptographic.
std::string digest(const Array& array, const Progress& progress = {});

}  // namespace isobit
