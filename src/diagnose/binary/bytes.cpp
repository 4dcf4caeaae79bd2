#include "diagnose/binary/bytes.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "isobit/error.hpp"

namespace isobit::diagnose {
namespace {

/// No table of a real binary comes near this, and a sparse file could claim any size.
constexpr std::uint64_t largest_read = std::uint64_t{512} << 20;

void check_range(std::uint64_t offset, std::uint64_t size, std::uint64_t available, std::string_view what) {
  if (offset > available || size > available - offset) {
    throw IoError(fmt::format("truncated or damaged: {} takes {} bytes at offset {}, where there are {} in all", what,
                              size, offset, available));
  }
}

}  // namespace

Bytes Bytes::open(const std::string& host_path) {
  Bytes bytes;
  bytes.file_ = std::make_shared<const OpenFile>(host_path);
  if (!*bytes.file_) throw IoError(bytes.file_->problem());
  bytes.size_ = bytes.file_->size();
  return bytes;
}

Bytes Bytes::in_memory(std::string content) {
  Bytes bytes;
  bytes.size_ = content.size();
  bytes.memory_ = std::make_shared<const std::string>(std::move(content));
  return bytes;
}

Bytes Bytes::slice(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
  check_range(offset, size, size_, what);
  Bytes part = *this;
  part.start_ += offset;
  part.size_ = size;
  return part;
}

std::string Bytes::read(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
  check_range(offset, size, size_, what);
  if (size > largest_read) throw IoError(fmt::format("{} is too large to read: {} bytes", what, size));
  if (memory_) return memory_->substr(start_ + offset, size);
  std::string content(size, '\0');
  for (std::uint64_t done = 0; done < size;) {
    const auto position = static_cast<off_t>(start_ + offset + done);
    const ssize_t count = ::pread(file_->descriptor(), content.data() + done, size - done, position);
    if (count == 0) throw IoError("the file is shorter than its size says");
    if (count < 0 && errno != EINTR) throw IoError(std::generic_category().message(errno));
    done += std::max<ssize_t>(count, 0);
  }
  return content;
}

std::string Bytes::read_up_to(std::uint64_t offset, std::uint64_t size) const {
  return offset >= size_ ? std::string() : read(offset, std::min(size, size_ - offset), "a piece");
}

std::uint64_t Bytes::skip_zeros(std::uint64_t offset) const {
  constexpr std::uint64_t longest_step = 1 << 20;
  for (std::uint64_t step = 16; offset < size_; offset += step, step = std::min(step * 4, longest_step)) {
    const std::size_t found = read_up_to(offset, step).find_first_not_of('\0');
    if (found != std::string::npos) return offset + found;
  }
  return size_;
}

std::uint64_t Fields::at(std::uint64_t offset, std::size_t width) const {
  check_range(offset, width, record_.size(), "a field");
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < width; ++index) {
    value = value << 8 | static_cast<std::uint8_t>(record_[offset + (big_endian_ ? index : width - 1 - index)]);
  }
  return value;
}

}  // namespace isobit::diagnose
