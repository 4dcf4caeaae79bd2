#pragma once

#include "media/video/container.hpp"
#include "media/video/ffmpeg_process.hpp"

// What goes from an input to an output beside the frames: sound, subtitles, a cover, chapters and tags.

namespace isobit::video {

/// The arguments that make `output.origin`, inherited as descriptor `number`, ffmpeg's second input, and that hand on
/// what it holds. Throws `IoError` for sound or subtitles that would be lost, unless the options drop them.
Arguments companion_arguments(const Container& container, const Description& output, int number,
                              const VideoOptions& options, const Waiting& waiting);

/// How an error tells the user to accept a loss.
std::string how_to_drop(std::string_view what);

}  // namespace isobit::video
