#pragma once

#include <optional>
#include <string>

#include "diagnose/binary/elf.hpp"
#include "diagnose/doctor/facts.hpp"
#include "diagnose/root.hpp"

namespace isobit::doctor {

using diagnose::Root;

/// Throws `IoError`, without the path.
diagnose::ElfFile open_elf(const Root& root, const std::string& path);

/// What a library's names and content say of it. Empty if it is built for another machine than `abi`, so that the
/// loader would pass it by. Under a root folder, any file may stand for a library.
std::optional<LibraryFile> examine_library(const Root& root, const std::string& path, const diagnose::ElfHeader& abi);

/// The number after "#define NAME" in a header, or 0.
int defined_number(std::string_view header, std::string_view name);

}  // namespace isobit::doctor
