#pragma once

#include "media/video/probe.hpp"

namespace isobit::video {

struct Timing {
  /// The mean, if the frames are uneven.
  VideoRatio rate;
  Pace pace = Pace::even;
  /// Unknown where the file gives its frames no times. A frame that is stored as two fields may count twice.
  std::optional<std::int64_t> frames = std::nullopt;
};

/// Goes through the times of the file's video without decoding it, since its header tells only how it begins. `guess`
/// is ffmpeg's for the rate.
Timing find_timing(const Probe& probe, VideoRatio guess, bool is_interlaced, const Waiting& waiting);

}  // namespace isobit::video
