#pragma once

#include <optional>
#include <string>

#include "isobit/io.hpp"

namespace isobit::cli {

/// An array on disk, written FILE or FILE:MEMBER.
struct InputLocation {
  std::string file;
  std::optional<std::string> member;
};

/// File and member names may both hold ':', so the file is the longest part before a ':' that exists.
InputLocation locate_input(const std::string& text);

Array load_input(const InputLocation& location, const Device& device, const Progress& progress);

}  // namespace isobit::cli
