#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "media/video/description.hpp"

namespace isobit::video {

/// Waits until `descriptor` has one of poll's `events`, or has been closed at its other end.
void await(const Descriptor& descriptor, short events, const Waiting& waiting);

/// A file or a pipe that is read from start to end, with no copy of its own.
class ByteStream {
 public:
  /// `at_end` is called whenever a read meets the end, and may throw to explain why that came.
  explicit ByteStream(Descriptor descriptor, Waiting waiting = {}, std::function<void()> at_end = {});

  /// Known for a regular file.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }

  /// Whether these bytes come next. They are not used up.
  bool starts_with(std::string_view bytes);
  bool is_at_end();

  /// Returns how many bytes came, which is fewer than asked for only at the end.
  std::size_t read(std::span<std::byte> destination);

  /// The rest of a line, without its line feed. It goes byte by byte, so that nothing more is used up. `what` names the
  /// line in errors.
  std::string read_line(std::string_view what);

  /// For a regular file.
  void seek(std::uint64_t position);

  /// The content as a regular file, which for a pipe is a nameless copy. Call it before any `read`.
  Descriptor into_file() &&;

 private:
  void look_ahead(std::size_t count);

  Descriptor descriptor_;
  Waiting waiting_;
  std::function<void()> at_end_;
  std::optional<std::uint64_t> size_;
  std::uint64_t position_ = 0;
  std::string ahead_;
};

}  // namespace isobit::video
