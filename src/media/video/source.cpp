#include "media/video/source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "io/file_error.hpp"
#include "media/video/encoder.hpp"
#include "media/video/raw.hpp"
#include "media/video/y4m.hpp"

namespace isobit::video {
namespace {

template <class T>
std::optional<T> first_of(std::initializer_list<std::optional<T>> choices) {
  for (const std::optional<T>& choice : choices) {
    if (choice) return choice;
  }
  return std::nullopt;
}

}  // namespace

ByteStream open_input(const std::filesystem::path& path, const Waiting& waiting) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file.is_open()) throw_errno("cannot open");
  if (::isatty(file.number()) != 0) throw IoError("cannot read binary data from a terminal");
  ByteStream stream(std::move(file), waiting);
  if (stream.is_at_end()) throw IoError("the file is empty");
  return stream;
}

FrameSource::FrameSource(const std::filesystem::path& path, const VideoSettings& given, const VideoSettings& assumed,
                         const VideoNotes& on_note, const Waiting& waiting)
    : name_(path) {
  check_settings(given);
  check_settings(assumed);
  naming_errors(name_, [&] {
    const VideoSettings stated = open(path, given, assumed, on_note, waiting);
    YuvFormat& format = description_.format;
    if (given.size.value_or(description_.size) != description_.size ||
        given.layout.value_or(format.layout) != format.layout) {
      throw IoError(
          fmt::format("the frames are {} {}; only raw video can be given another size or layout to be read in",
                      size_text(description_.size), yuv_name(format.layout)));
    }
    if (description_.frames == 0) throw IoError("the video has no frames");
    format.matrix = first_of({given.matrix, stated.matrix, assumed.matrix}).value_or(format.matrix);
    format.range = first_of({given.range, stated.range, assumed.range}).value_or(format.range);
    description_.frame_rate =
        reduced(first_of({given.frame_rate, stated.frame_rate, assumed.frame_rate}).value_or(description_.frame_rate));
    if (description_.has_sound && description_.frame_rate != stated.frame_rate) {
      note(on_note, "the sound is left out, since it would not match the new frame rate");
      description_.has_sound = false;
    }
  });
}

VideoSettings FrameSource::open(const std::filesystem::path& path, const VideoSettings& given,
                                const VideoSettings& assumed, const VideoNotes& on_note, const Waiting& waiting) {
  stream_.emplace(open_input(path, waiting));
  const std::string ending = ending_of(path);
  if (ending == ".y4m" || stream_->starts_with(y4m_signature)) return open_y4m();
  if (is_raw_ending(ending) || (given.size && container_of(ending) == nullptr)) {
    return open_raw(first_of({given.size, assumed.size}),
                    first_of({given.layout, layout_of_ending(ending), assumed.layout}).value_or(YuvLayout::i420));
  }
  decoder_.emplace(std::move(*stream_).into_file(), on_note, waiting);
  description_ = decoder_->description();
  return decoder_->stated();
}

VideoSettings FrameSource::open_raw(std::optional<FrameSize> size, YuvLayout layout) {
  if (stream_->size()) description_.frames = count_raw_frames(*stream_->size(), size, layout);
  if (!size) throw IoError("raw video does not record its frame size, so give one");
  is_raw_ = true;
  description_.size = *size;
  description_.format = {.layout = layout, .matrix = customary_matrix(*size)};
  return {};
}

VideoSettings FrameSource::open_y4m() {
  const Y4mHeader header = read_y4m_header(*stream_);
  description_ = header.description;
  VideoSettings stated;
  if (header.states_frame_rate) stated.frame_rate = description_.frame_rate;
  if (header.states_range) stated.range = description_.format.range;
  return stated;
}

bool FrameSource::read_next(std::span<std::byte> frame) {
  if (decoder_) return decoder_->read(frame, frames_read_ + 1);
  if (!is_raw_) return read_y4m_frame(*stream_, frame, frames_read_ + 1);
  if (stream_->read(frame) == frame.size()) return true;
  count_raw_frames(stream_->position(), description_.size, description_.format.layout);
  return false;
}

bool FrameSource::read(std::span<std::byte> frame) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    return naming_errors(name_, [&] {
      const bool found = read_next(frame);
      frames_read_ += found ? 1 : 0;
      if (frames_read_ == 0) throw IoError("the video has no frames");
      return found;
    });
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

}  // namespace isobit::video
