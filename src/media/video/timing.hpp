#pragma once

#include "media/video/byte_stream.hpp"
#include "media/video/probe.hpp"

namespace isobit::video {

struct Timing {
  /// The mean, if the frames are uneven.
  VideoRatio rate;
  Pace pace = Pace::even;
  /// Unknown where the file gives its frames no times. A frame that is stored as two fields may count twice.
  std::optional<std::int64_t> frames = std::nullopt;
};

/// Goes through the times of a file's first video without decoding it, since its header tells only how it begins.
/// ffprobe starts at once, and works beside whatever the caller does next.
class PacketListing {
 public:
  PacketListing(const Descriptor& file, const Waiting& waiting);

  /// `guess` is ffmpeg's for the rate. It can be asked once.
  Timing timing(const Facts& video, VideoRatio guess, bool is_interlaced);

 private:
  Waiting waiting_;
  Channel channel_;
  FfmpegProcess ffprobe_;
};

}  // namespace isobit::video
