#include "media/video/byte_stream.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "io/file_error.hpp"
#include "io/input_file.hpp"

namespace isobit::video {

void await(const Descriptor& descriptor, short events, const Waiting& waiting) {
  constexpr int milliseconds = 100;
  for (pollfd wanted{descriptor.number(), events, 0};;) {
    const int ready = ::poll(&wanted, 1, milliseconds);
    if (ready > 0) return;
    if (ready < 0 && errno != EINTR) throw_errno("cannot wait for data");
    if (waiting) waiting();
  }
}

ByteStream::ByteStream(Descriptor descriptor, Waiting waiting, std::function<void()> at_end)
    : descriptor_(std::move(descriptor)), waiting_(std::move(waiting)), at_end_(std::move(at_end)) {
  struct stat status{};
  if (::fstat(descriptor_.number(), &status) != 0) throw_errno("cannot read");
  if (S_ISREG(status.st_mode)) size_ = static_cast<std::uint64_t>(status.st_size);
}

void ByteStream::look_ahead(std::size_t count) {
  if (ahead_.size() >= count) return;
  std::string bytes(count, '\0');
  bytes.resize(read(std::as_writable_bytes(std::span(bytes))));
  position_ -= bytes.size();
  ahead_ = std::move(bytes);
}

bool ByteStream::starts_with(std::string_view bytes) {
  look_ahead(bytes.size());
  return ahead_.starts_with(bytes);
}

bool ByteStream::is_at_end() {
  look_ahead(1);
  return ahead_.empty();
}

std::size_t ByteStream::read(std::span<std::byte> destination) {
  std::size_t done = std::min(ahead_.size(), destination.size());
  std::memcpy(destination.data(), ahead_.data(), done);
  ahead_.erase(0, done);
  while (done < destination.size()) {
    if (!size_) await(descriptor_, POLLIN, waiting_);
    const ssize_t count = ::read(descriptor_.number(), destination.data() + done, destination.size() - done);
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw_errno("cannot read");
    if (count > 0) done += static_cast<std::size_t>(count);
    if (count != 0) continue;
    if (at_end_) at_end_();
    break;
  }
  position_ += done;
  return done;
}

std::string ByteStream::read_line(std::string_view what) {
  constexpr std::size_t longest = 4096;
  std::string line;
  for (char letter = 0; read(std::as_writable_bytes(std::span(&letter, 1))) == 1; line += letter) {
    if (letter == '\n') return line;
    if (line.size() == longest) throw IoError(fmt::format("{} does not end within {} bytes", what, longest));
  }
  throw IoError(fmt::format("the file is truncated: it ends in {}", what));
}

void ByteStream::seek(std::uint64_t position) {
  if (::lseek(descriptor_.number(), static_cast<off_t>(position), SEEK_SET) < 0) throw_errno("cannot read");
  position_ = position;
  ahead_.clear();
}

Descriptor ByteStream::into_file() && {
  if (size_) return std::move(descriptor_);
  Descriptor copy = open_nameless_file();
  std::vector<std::byte> buffer(std::size_t{1} << 20);
  while (const std::size_t count = read(buffer)) {
    naming_errors("while copying the pipe to a temporary file", [&] { copy.write(std::span(buffer).first(count)); });
    if (waiting_) waiting_();
  }
  return copy;
}

}  // namespace isobit::video
