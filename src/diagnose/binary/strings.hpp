#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnose/binary/elf.hpp"

namespace isobit::diagnose {

/// The lines of ASCII text in a file's constant data that hold one of `needles`: "libcuda.so" finds "libcuda.so.1".
/// Sorted and distinct; at most 1,024, each cut 200 bytes either side of the needle. Throws `IoError` for damage.
std::vector<std::string> find_strings(const ElfFile& file, const std::vector<std::string_view>& needles);

}  // namespace isobit::diagnose
