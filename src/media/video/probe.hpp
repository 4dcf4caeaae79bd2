#pragma once

#include <map>

#include "media/video/description.hpp"

namespace isobit::video {

/// What ffprobe says of a stream or a whole file, under its own names.
struct Facts {
  std::map<std::string, std::string, std::less<>> fields;

  /// Empty if absent or unknown.
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::optional<double> number(std::string_view name) const;
};

struct Probe {
  Probe(Descriptor its_file, const Waiting& waiting);

  /// The first moving picture, or null. A cover picture does not count.
  [[nodiscard]] const Facts* video() const;
  [[nodiscard]] Sound sound() const;

  std::shared_ptr<const Descriptor> file;
  Facts container;
  std::vector<Facts> streams;
};

}  // namespace isobit::video
