#pragma once

#include <cstdint>
#include <string>

namespace isobit::cli {

/// The value of --memory in bytes. Throws `UsageError`.
std::uint64_t parse_memory_size(const std::string& text);

}  // namespace isobit::cli
