#include "media/video/output_kind.hpp"

#include <fmt/format.h>

#include "isobit/error.hpp"
#include "media/video/companions.hpp"
#include "media/video/probe.hpp"
#include "media/video/raw.hpp"
#include "media/video/standard_light.hpp"

namespace isobit::video {
namespace {

/// Oblong pixels are reshaped so that the picture keeps its shape, and square ones stay square.
VideoRatio aspect_after_resizing(const Description& input, FrameSize size) {
  if (input.pixel_aspect == VideoRatio{}) return {};
  const VideoRatio change = reduced({input.size.width * size.height, input.size.height * size.width});
  return reduced(
      {input.pixel_aspect.numerator * change.numerator, input.pixel_aspect.denominator * change.denominator});
}

bool has_shared_rows(YuvLayout layout) { return layout == YuvLayout::i420 || layout == YuvLayout::nv12; }

}  // namespace

OutputKind::OutputKind(const std::filesystem::path& path, const VideoOptions& options)
    : ending_(ending_of(path)), container_(container_of(ending_)), is_raw_(is_raw_ending(ending_)) {
  check_settings(options.output);
  if (options.crf < 0 || options.crf > 51) throw ValueError(fmt::format("crf is {}, not from 0 to 51", options.crf));
  std::error_code ignored;
  if (container_ != nullptr || is_raw_ || ending_ == ".y4m") return;
  if (ending_.empty() && (path == "/dev/stdout" || std::filesystem::is_other(path, ignored))) return;
  std::string endings = ".y4m, .yuv, .i420, .nv12";
  for (const Container& container : containers()) endings += fmt::format(", {}", container.ending);
  throw IoError(fmt::format("{}: the name of a video must end in one of {}", printable(path.string()), endings));
}

YuvLayout OutputKind::layout_for(const Description& input, std::optional<YuvLayout> wanted) const {
  YuvLayout layout = wanted.value_or(is_raw_ ? YuvLayout::i420 : input.format.layout);
  if (is_raw_) layout = layout_of_ending(ending_).value_or(layout);
  // In an encoded file, it is the only one that every player shows.
  if (container_ != nullptr || (!is_raw_ && layout == YuvLayout::nv12)) layout = YuvLayout::i420;
  const bool describes_input = input.is_raw && wanted == input.format.layout;
  if (wanted.value_or(layout) != layout && !describes_input) {
    throw IoError(fmt::format("{} is written in {}, not {}; .yuv holds every layout", ending_.empty() ? "Y4M" : ending_,
                              yuv_name(layout), yuv_name(*wanted)));
  }
  return layout;
}

void OutputKind::plan_samples(Description& output, const VideoOptions& options) const {
  output.has_alpha = output.has_alpha && container_ != nullptr && container_->holds_alpha() && !options.drop.alpha;
  const bool was_hdr = is_hdr(output);
  if (container_ == nullptr || (options.drop.depth && was_hdr)) plan_standard_light(output, options.on_note);
  if (options.drop.depth || was_hdr != is_hdr(output)) output.depth = 8;
  // The encoders go up to 10 bits, and to 8 beside alpha.
  plan_depth(output, is_raw_ || output.has_alpha ? 8 : container_ != nullptr ? 10 : 16, options.on_note);

  // Where the file cannot record them, frames get what a reader will assume.
  YuvFormat& format = output.format;
  format.matrix = options.output.matrix.value_or(container_ == nullptr ? customary_matrix(output.size) : format.matrix);
  format.range = options.output.range.value_or(is_raw_ ? YuvRange::limited : format.range);
}

void OutputKind::plan_time_and_streams(Description& output, const VideoOptions& options) const {
  const bool is_bare = container_ == nullptr || container_->is_bare();
  output.has_sound = output.has_sound && !options.drop.sound;
  if (output.has_sound && is_bare) {
    note(options.on_note, "the sound is left out, since this kind of file holds none");
    output.has_sound = false;
  }
  if (const auto& rate = options.output.frame_rate; rate && !output.takes_sound_alone) {
    output.set_frame_rate(*rate);
    // Sound can follow the frames only if their times are scaled alike.
    if (!output.has_sound) output.pace = Pace::even;
  }
  if (output.pace == Pace::uneven && is_bare) {
    note(options.on_note,
         fmt::format("the frame rate varies, which this kind of file cannot record; each frame is kept, "
                     "at {:.5g} a second",
                     value_of(output.frame_rate)));
    output.pace = Pace::even;
  }
  if (!output.origin || output.takes_sound_alone || options.drop.streams) return;
  for (const Facts& stream : output.origin->streams) {
    if (output.origin->is_further_video(stream)) {
      throw IoError(fmt::format("the input has a second video, {}. Take it out with ffmpeg's -map, or {}",
                                stream_text(stream), how_to_drop("streams")));
    }
    if (is_bare && stream.text("codec_type") == "subtitle") {
      note(options.on_note, stream_text(stream) + " is left out, since this kind of file holds frames alone");
    }
  }
}

Description OutputKind::plan(const Description& input, bool is_filtered, const VideoOptions& options) const {
  Description output = input;
  output.size = options.output.size.value_or(input.size);
  output.pixel_aspect = aspect_after_resizing(input, output.size);
  YuvFormat& format = output.format;
  format.layout = layout_for(input, options.output.layout);
  if (!has_shared_rows(format.layout) || !has_shared_rows(input.format.layout) ||
      (is_raw_ && (is_filtered || output.size != input.size))) {
    format.siting = ChromaSiting::left;
  }
  plan_time_and_streams(output, options);
  plan_samples(output, options);
  if (container_ == nullptr && options.encoder == VideoEncoder::nvenc) {
    note(options.on_note, "this kind of file is not compressed, so NVENC is not used");
  }
  return output;
}

void plan_standard_light(Description& description, const VideoNotes& on_note) {
  if (!needs_labels(description)) return;
  note(on_note,
       is_hdr(description) ? "HDR is tone-mapped to standard video" : "wide colours are converted to BT.709's");
  description.primaries = description.transfer = "bt709";
  description.format.matrix = YuvMatrix::bt709;
}

void plan_depth(Description& description, int most, const VideoNotes& on_note) {
  if (description.depth <= most) return;
  note(on_note, fmt::format("samples of {} bits are rounded to {}", description.depth, most));
  description.depth = most;
}

}  // namespace isobit::video
