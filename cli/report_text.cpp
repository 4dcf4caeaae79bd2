#include "report_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "isobit/print.hpp"

namespace isobit::cli {
namespace {

/// A cell that is wider pushes the rest of its own line aside, rather than widening every line.
constexpr std::size_t widest_column = 60;

std::size_t characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_number(std::string_view text) {
  if (text == "nan") return "null";
  if (text.ends_with("inf")) return text.front() == '-' ? "-1e999" : "1e999";
  return std::string(text);
}

void print_columns(std::vector<TextColumn> columns) {
  std::vector<std::size_t> widths;
  for (TextColumn& column : columns) {
    column.cells.insert(column.cells.begin(), column.heading);
    std::size_t& width = widths.emplace_back(0);
    for (std::string& cell : column.cells) {
      cell = printable(cell);
      width = std::max(width, std::min(characters(cell), widest_column));
    }
  }
  for (std::size_t row = 0; row < columns[0].cells.size(); ++row) {
    std::string line;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const std::string& cell = columns[c].cells[row];
      line += columns[c].right_aligned ? fmt::format("{:>{}}  ", cell, widths[c])
                                       : fmt::format("{:<{}}  ", cell, widths[c]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    std::cout << line << '\n';
  }
}

}  // namespace isobit::cli
