#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace isobit::cli {

using TextRows = std::vector<std::vector<std::string>>;

/// Lines that start with `indent`, their cells aligned and made safe for a terminal.
std::string in_columns(const TextRows& rows, std::string_view indent = "");
/// Such as "1.5 MiB".
std::string size_text(std::uint64_t bytes);

}  // namespace isobit::cli
