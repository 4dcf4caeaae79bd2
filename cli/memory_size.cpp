#include "memory_size.hpp"

#include <fmt/format.h>

#include <charconv>

#include "command.hpp"

namespace isobit::cli {

std::uint64_t parse_memory_size(const std::string& text) {
  static const std::map<std::string_view, int> shifts{{"", 0}, {"K", 10}, {"M", 20}, {"G", 30}, {"T", 40}};
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const auto unit = shifts.find(end);
  if (error != std::errc() || unit == shifts.end() || count == 0 || count << unit->second >> unit->second != count) {
    throw UsageError(fmt::format("--memory takes a size such as 512M or 4G, not '{}'", text));
  }
  return count << unit->second;
}

}  // namespace isobit::cli
