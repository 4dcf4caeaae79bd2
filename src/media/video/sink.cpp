#include "media/video/sink.hpp"

#include <fmt/format.h>

#include "io/file_error.hpp"
#include "media/video/raw.hpp"
#include "media/video/y4m.hpp"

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

YuvLayout OutputKind::layout_for(YuvLayout wanted) const {
  // It is the only one that every player shows.
  if (container_ != nullptr) return YuvLayout::i420;
  if (is_raw_) return layout_of_ending(ending_).value_or(wanted);
  return wanted == YuvLayout::nv12 ? YuvLayout::i420 : wanted;
}

Description OutputKind::plan(const Description& input, bool is_filtered, const VideoOptions& options) const {
  const VideoSettings& wanted = options.output;
  Description output = input;
  output.size = wanted.size.value_or(input.size);
  output.pixel_aspect = aspect_after_resizing(input, output.size);
  output.frame_rate = reduced(wanted.frame_rate.value_or(input.frame_rate));
  is_filtered = is_filtered || output.size != input.size;

  YuvFormat& format = output.format;
  format.layout = layout_for(wanted.layout.value_or(is_raw_ ? YuvLayout::i420 : input.format.layout));
  if (!has_shared_rows(format.layout) || !has_shared_rows(input.format.layout)) format.siting = ChromaSiting::left;
  // Where the file cannot record them, frames that are computed anew get what a reader will assume.
  const YuvMatrix assumed_matrix = container_ == nullptr ? customary_matrix(output.size) : format.matrix;
  const YuvRange assumed_range = is_raw_ ? YuvRange::limited : format.range;
  format.matrix = wanted.matrix.value_or(is_filtered ? assumed_matrix : format.matrix);
  format.range = wanted.range.value_or(is_filtered ? assumed_range : format.range);
  if (is_filtered && is_raw_) format.siting = ChromaSiting::left;

  if (wanted.layout && wanted.layout != format.layout && wanted.layout != input.format.layout) {
    note(options.on_note,
         fmt::format("this kind of file gets {}, not {}", yuv_name(format.layout), yuv_name(*wanted.layout)));
  }
  if (!wanted.matrix && format.matrix != assumed_matrix) {
    note(options.on_note, fmt::format("the output cannot record that its matrix is {}; readers will assume {}",
                                      yuv_name(format.matrix), yuv_name(assumed_matrix)));
  }
  if (!wanted.range && format.range != assumed_range) {
    note(options.on_note, "the output cannot record that its range is full; readers will assume limited");
  }
  if (input.interlacing != 'p' && (is_filtered || container_ != nullptr)) {
    note(options.on_note, "the video is interlaced, but is treated as whole frames");
    output.interlacing = 'p';
  }
  if (input.has_sound && (container_ == nullptr || container_->sound_encoder.empty())) {
    note(options.on_note, "the sound is left out, since this kind of file holds none");
    output.has_sound = false;
  } else if (input.has_sound && output.frame_rate != input.frame_rate) {
    note(options.on_note, "the sound is left out, since it would not match the new frame rate");
    output.has_sound = false;
  }
  if (container_ == nullptr && options.encoder == VideoEncoder::nvenc) {
    note(options.on_note, "this kind of file is not compressed, so NVENC is not used");
  }
  return output;
}

FrameSink::FrameSink(const std::filesystem::path& path, OutputKind kind, std::uint64_t room_needed)
    : name_(path), kind_(std::move(kind)) {
  naming_errors(name_, [&] { file_.emplace(path, room_needed); });
}

void FrameSink::start(const Description& description, const VideoOptions& options, const Waiting& waiting) {
  info_ = static_cast<const VideoInfo&>(description);
  naming_errors(name_, [&] {
    if (kind_.container() != nullptr) {
      encoder_.emplace(*kind_.container(), description, options, file_->descriptor(), waiting);
    }
    if (kind_.is_raw()) return;
    const std::string header = y4m_header(description);
    put(std::as_bytes(std::span(header)));
  });
}

void FrameSink::put(std::span<const std::byte> bytes) {
  if (encoder_) {
    encoder_->write(bytes);
  } else {
    file_->write(bytes);
  }
}

void FrameSink::write(std::span<const std::byte> frame) {
  naming_errors(name_, [&] {
    if (!kind_.is_raw()) put(std::as_bytes(std::span(y4m_frame_line)));
    put(frame);
  });
  ++frames_;
}

VideoReport FrameSink::finish() {
  naming_errors(name_, [&] {
    if (frames_ == 0) throw IoError("no frame was written, so there is no video");
    if (encoder_) encoder_->finish(frames_);
    file_->commit();
  });
  info_.frames = frames_;
  return {info_, encoder_ ? encoder_->name() : ""};
}

}  // namespace isobit::video
