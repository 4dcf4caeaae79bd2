#include "media/video/source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "io/file_error.hpp"
#include "media/video/container.hpp"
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

/// An output's colours that differ from custom might be meant for a raw input too, or might ask for a conversion.
template <class Setting>
void refuse_doubt(std::string_view name, std::optional<Setting> given, std::optional<Setting> wanted,
                  Setting customary) {
  if (given || wanted.value_or(customary) == customary) return;
  throw IoError(
      fmt::format("raw video does not record its {0}. Give the input's too: `--input-{0} {1}` keeps the samples, "
                  "and `--input-{0} {2}` converts them",
                  name, yuv_name(*wanted), yuv_name(customary)));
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

FrameSource::FrameSource(const std::filesystem::path& path, const VideoSettings& given, const VideoSettings& output,
                         const Waiting& waiting)
    : name_(path) {
  check_settings(given);
  check_settings(output);
  naming_errors(name_, [&] {
    open(path, given, output, waiting);
    YuvFormat& format = description_.format;
    if (given.size.value_or(description_.size) != description_.size ||
        given.layout.value_or(format.layout) != format.layout) {
      throw IoError(
          fmt::format("the frames are {} {}; only raw video can be given another size or layout to be read in",
                      size_text(description_.size), yuv_name(format.layout)));
    }
    if (description_.frames == 0) throw IoError("the video has no frames");
    if (description_.is_raw) {
      refuse_doubt("matrix", given.matrix, output.matrix, format.matrix);
      refuse_doubt("range", given.range, output.range, format.range);
    }
    format.matrix = given.matrix.value_or(format.matrix);
    format.range = given.range.value_or(format.range);
    if (given.frame_rate) description_.set_frame_rate(*given.frame_rate);
  });
}

void FrameSource::open(const std::filesystem::path& path, const VideoSettings& given, const VideoSettings& output,
                       const Waiting& waiting) {
  stream_.emplace(open_input(path, waiting));
  const std::string ending = ending_of(path);
  if (ending == ".y4m" || stream_->starts_with(y4m_signature)) {
    description_ = read_y4m_header(*stream_);
  } else if (is_raw_ending(ending) || (given.size && container_of(ending) == nullptr)) {
    open_raw(first_of({given.size, output.size}),
             first_of({given.layout, layout_of_ending(ending), output.layout}).value_or(YuvLayout::i420));
  } else {
    description_ = decoder_.emplace(std::move(*stream_).into_file(), waiting).description();
  }
}

void FrameSource::open_raw(std::optional<FrameSize> size, YuvLayout layout) {
  if (stream_->size()) description_.frames = count_raw_frames(*stream_->size(), size, layout);
  if (!size) throw IoError("raw video does not record its frame size, so give one");
  description_.is_raw = true;
  description_.size = *size;
  description_.format = {.layout = layout, .matrix = customary_matrix(*size)};
}

bool FrameSource::read_next(std::span<std::byte> frame) {
  if (decoder_) return decoder_->read(frame, frames_read_ + 1);
  if (!description_.is_raw) return read_y4m_frame(*stream_, frame, frames_read_ + 1);
  if (stream_->read(frame) == frame.size()) return true;
  count_raw_frames(stream_->position(), description_.size, description_.format.layout);
  return false;
}

double FrameSource::time() const {
  if (decoder_ && description_.pace == Pace::uneven) return decoder_->time();
  return static_cast<double>(std::max<std::int64_t>(frames_read_ - 1, 0)) /
         value_of(description_.own_rate.value_or(description_.frame_rate));
}

void FrameSource::note_changes(const VideoNotes& on_note) {
  if (!decoder_ || !decoder_->has_changed() || std::exchange(has_noted_change_, true)) return;
  note(on_note, "the frames change their size or format midway, and are fitted to the first one's " +
                    size_text(description_.size));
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
