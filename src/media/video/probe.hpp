#pragma once

#include "media/video/description.hpp"
#include "media/video/ffmpeg_text.hpp"

namespace isobit::video {

struct Probe : Report {
  Probe(Descriptor its_file, const Waiting& waiting);

  /// The first moving picture, or null. A cover picture does not count.
  [[nodiscard]] const Facts* video() const;
  [[nodiscard]] Sound sound() const;

  std::shared_ptr<const Descriptor> file;
};

}  // namespace isobit::video
