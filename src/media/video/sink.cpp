#include "media/video/sink.hpp"

#include "io/file_error.hpp"
#include "media/video/y4m.hpp"

namespace isobit::video {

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
    if (encoder_ || kind_.is_raw()) return;
    const std::string header = y4m_header(description);
    file_->write(std::as_bytes(std::span(header)));
  });
}

void FrameSink::write(std::span<const std::byte> frame, double time) {
  naming_errors(name_, [&] {
    if (encoder_) return encoder_->write(frame, time);
    if (!kind_.is_raw()) file_->write(std::as_bytes(std::span(y4m_frame_line)));
    file_->write(frame);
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
