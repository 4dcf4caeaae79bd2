#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading what ffmpeg and ffprobe print.

namespace isobit::video {

/// What ffprobe says of a stream or a whole file, under its own names.
struct Facts {
  std::map<std::string, std::string, std::less<>> fields;

  /// Empty if absent or unknown.
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::optional<double> number(std::string_view name) const;
};

struct Report {
  Facts container;
  std::vector<Facts> streams;
};

/// From ffprobe's flat format.
Report read_report(const std::string& output);

/// The cause that a log gives, as one printable line. Empty if it gives none.
std::string complaint_in(const std::string& log);

}  // namespace isobit::video
