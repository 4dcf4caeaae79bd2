#include "media/video/ffmpeg_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <sstream>

#include "isobit/print.hpp"

namespace isobit::video {
namespace {

/// Without the address in "[h264 @ 0x55d0] ...", and without our name for the file.
std::string tidied(std::string line) {
  const std::size_t at = line.find(" @ 0x");
  if (const std::size_t end = line.find("] "); line.starts_with('[') && at < end && end != std::string::npos) {
    line = line.substr(1, at - 1) + ": " + line.substr(end + 2);
  }
  if (line.starts_with("file:/dev/fd/") && line.find(": ") != std::string::npos) line.erase(0, line.find(": ") + 2);
  return printable(line.substr(0, 200));
}

}  // namespace

std::string Facts::text(std::string_view name) const {
  const auto found = fields.find(name);
  return found == fields.end() || found->second == "N/A" || found->second == "unknown" ? "" : found->second;
}

std::optional<double> Facts::number(std::string_view name) const {
  const std::string digits = text(name);
  double value = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return result.ec == std::errc() && std::abs(value) < 1e15 ? std::optional(value) : std::nullopt;
}

Report read_report(const std::string& output) {
  Report report;
  auto& [container, streams] = report;
  // Lines such as streams.stream.0.codec_name="h264". Each stream starts with its index.
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    std::erase(line, '"');
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    const std::size_t start = line.rfind('.', equals) + 1;
    const std::string name = line.substr(start, equals - start);
    const bool of_stream = line.starts_with("streams.stream.");
    if (of_stream && name == "index") streams.emplace_back();
    if (of_stream && !streams.empty()) streams.back().fields[name] = line.substr(equals + 1);
    if (line.starts_with("format.")) container.fields[name] = line.substr(equals + 1);
  }
  return report;
}

std::string complaint_in(const std::string& log) {
  // The first lines give the cause, and later ones its consequences.
  constexpr std::size_t most_lines = 3;
  std::istringstream text(log);
  std::vector<std::string> lines;
  for (std::string line; lines.size() < most_lines && std::getline(text, line);) {
    // This one only guesses at what the line before has said.
    if (!lines.empty() && line.starts_with("Error initializing output stream")) break;
    if (!line.empty()) lines.push_back(tidied(line));
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

}  // namespace isobit::video
