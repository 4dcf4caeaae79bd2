#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "isobit/paths.hpp"

// Part of the library isobit::media. No other file or address is ever opened. docs/paths.md lists what is drawn.

namespace isobit::paths {

struct SvgOptions {
  /// Leaves out, with a warning, what would show but cannot be drawn, such as text. By default that is an error.
  bool skip_unsupported = false;
};

struct Svg {
  Scene scene;
  /// What was left out, and the faults that SVG says to ignore: each once, with the line where it first appears.
  std::vector<std::string> warnings;
};

/// Throws `ValueError`, with the line, if the document is malformed, passes a limit or cannot be drawn. The text is
/// UTF-8, or what its byte-order mark or XML declaration says.
Svg parse_svg(std::string_view text, const SvgOptions& options = {});

/// The same for a file. Every fault is an `IoError` that names it.
Svg load_svg(const std::filesystem::path& path, const SvgOptions& options = {});

}  // namespace isobit::paths
