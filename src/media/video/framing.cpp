#include "media/video/framing.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "io/byte_source.hpp"
#include "io/file_error.hpp"

namespace isobit::video {
namespace {

using std::uint64_t;

struct File {
  const Descriptor& descriptor;
  uint64_t size;

  /// Zeros stand for what lies beyond the end.
  [[nodiscard]] std::string bytes(uint64_t position, std::size_t count) const {
    std::string found(count, '\0');
    if (::pread(descriptor.number(), found.data(), count, static_cast<off_t>(position)) < 0) throw_errno("cannot read");
    return found;
  }

  [[nodiscard]] uint64_t big_endian(uint64_t position, std::size_t count) const {
    uint64_t number = 0;
    for (const char byte : bytes(position, count)) number = number << 8 | static_cast<unsigned char>(byte);
    return number;
  }
};

/// Boxes, each a length and a type. Cameras append other data, so only a box that we know counts.
bool is_cut_mp4(const File& file) {
  for (uint64_t position = 0, length = 0; position + 8 <= file.size; position += length) {
    length = file.big_endian(position, 4);
    if (length == 1) length = file.big_endian(position + 8, 8);
    if (length < 8) return false;
    const std::string type = file.bytes(position + 4, 4);
    if (length > file.size - position) return type == "mdat" || type == "moov" || type == "moof";
  }
  return false;
}

/// One RIFF chunk per gigabyte. A file that was written to a pipe has a length of all ones.
bool is_cut_avi(const File& file) {
  for (uint64_t position = 0; file.bytes(position, 4) == "RIFF";) {
    const auto length = field_at<std::uint32_t>(file.bytes(position + 4, 4), 0);
    if (length == UINT32_MAX) return false;
    position += 8 + uint64_t{length};
    if (position > file.size) return true;
  }
  return false;
}

/// Each tag is followed by its length, which includes a header of 11 bytes.
bool is_cut_flv(const File& file) {
  if (file.size < 4) return true;
  const uint64_t length = file.big_endian(file.size - 4, 4);
  return length > file.size - 4 || file.big_endian(file.size - 3 - length, 3) + 11 != length;
}

bool is_cut_transport_stream(const File& file) {
  return file.size % 188 != 0 && file.size % 192 != 0 && file.size % 204 != 0;
}

/// It ends with an empty block and a semicolon, and perhaps some padding.
bool is_cut_gif(const File& file) {
  const uint64_t tail = std::min<uint64_t>(file.size, 256);
  return file.bytes(file.size - tail, tail).find(std::string_view("\0;", 2)) == std::string::npos;
}

}  // namespace

void check_framing(const Descriptor& file, std::string_view format) {
  struct stat status{};
  if (::fstat(file.number(), &status) != 0) throw_errno("cannot read");
  const File content{file, static_cast<uint64_t>(status.st_size)};
  if ((format.starts_with("mov,") && is_cut_mp4(content)) || (format == "avi" && is_cut_avi(content)) ||
      (format == "flv" && is_cut_flv(content)) || (format == "mpegts" && is_cut_transport_stream(content)) ||
      (format == "gif" && is_cut_gif(content))) {
    throw IoError(fmt::format("the file is truncated: it ends at byte {}, in the middle of its data", content.size));
  }
}

}  // namespace isobit::video
