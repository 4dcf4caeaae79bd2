#include "gpu_tools/columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isobit/print.hpp"

namespace isobit::cli {

std::string in_columns(const TextRows& rows, std::string_view indent) {
  // One long name should not push every row off the screen.
  constexpr std::size_t widest = 48;
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], std::min(widest, printable(row[column]).size()));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent);
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:{}}  ", printable(row[column]), std::max<std::size_t>(widths[column], 1));
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGTPE";
  for (; size >= 1024; size /= 1024) units.remove_prefix(1);
  return fmt::format("{:.1f} {}iB", size, units.front());
}

}  // namespace isobit::cli
