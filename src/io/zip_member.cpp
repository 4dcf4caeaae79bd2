#include "io/zip_member.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "isobit/error.hpp"

namespace isobit {
namespace {

constexpr std::uint16_t method_stored = 0;
constexpr std::uint16_t method_deflated = 8;
constexpr std::size_t buffer_size = std::size_t{1} << 16;

void seek_to_content(InputFile& file, const ZipEntry& entry) {
  constexpr std::size_t record_size = 30;
  file.seek(entry.header_offset);
  const std::string record = file.read_text(record_size);
  if (!record.starts_with("PK\3\4")) throw IoError("the archive is damaged: its directory points to no member");
  file.seek(entry.header_offset + record_size + field_at<std::uint16_t>(record, 26) +
            field_at<std::uint16_t>(record, 28));
}

void check_sizes(const ZipEntry& entry, std::uint64_t available) {
  if (entry.stored_size > available) {
    throw IoError(fmt::format("the archive is truncated or damaged: the member claims {} bytes, but only {} follow",
                              entry.stored_size, available));
  }
  // Deflate's best case is 258 bytes for 2 bits.
  constexpr std::uint64_t best_ratio = 1032;
  if (entry.method == method_stored ? entry.size != entry.stored_size : entry.size / best_ratio > entry.stored_size) {
    throw IoError(
        fmt::format("the archive is damaged: {} stored bytes cannot expand to {}", entry.stored_size, entry.size));
  }
}

}  // namespace

class ZipMember::Inflater {
 public:
  explicit Inflater(std::uint64_t stored_size) : unread_(stored_size) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw MemoryError("out of memory for decompression");
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  void fill(std::span<std::byte> destination, InputFile& file) {
    while (!destination.empty()) {
      if (stream_.avail_in == 0) refill(file);
      const auto room = static_cast<uInt>(std::min<std::size_t>(destination.size(), std::numeric_limits<uInt>::max()));
      stream_.next_out = reinterpret_cast<Bytef*>(destination.data());
      stream_.avail_out = room;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      destination = destination.subspan(room - stream_.avail_out);
      if (status == Z_OK || (status == Z_STREAM_END && destination.empty())) continue;
      if (status == Z_MEM_ERROR) throw MemoryError("out of memory for decompression");
      throw IoError(
          fmt::format("the compressed data is damaged: {}", stream_.msg != nullptr ? stream_.msg : "it ends early"));
    }
  }

 private:
  void refill(InputFile& file) {
    const std::size_t count = std::min<std::uint64_t>(unread_, input_.size());
    file.read(std::span(input_).first(count));
    unread_ -= count;
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(count);
  }

  z_stream stream_{};
  std::vector<std::byte> input_ = std::vector<std::byte>(buffer_size);
  std::uint64_t unread_;
};

ZipMember::ZipMember(InputFile& file, const ZipEntry& entry)
    : file_(file), remaining_(entry.size), expected_checksum_(entry.checksum) {
  if (entry.encrypted) throw IoError("encrypted archives are not supported");
  if (entry.method != method_stored && entry.method != method_deflated) {
    throw IoError(fmt::format("zip compression method {} is not supported; stored and deflated are", entry.method));
  }
  seek_to_content(file, entry);
  check_sizes(entry, file.remaining());
  if (entry.method == method_deflated) inflater_ = std::make_unique<Inflater>(entry.stored_size);
}

ZipMember::~ZipMember() = default;

void ZipMember::read(std::span<std::byte> destination) {
  if (destination.empty()) return;  // zlib would take its null pointer as a request to restart the checksum.
  if (destination.size() > remaining_) throw IoError("the member is truncated");
  if (inflater_) {
    inflater_->fill(destination, file_);
  } else {
    file_.read(destination);
  }
  remaining_ -= destination.size();
  checksum_ = static_cast<std::uint32_t>(
      crc32_z(checksum_, reinterpret_cast<const Bytef*>(destination.data()), destination.size()));
}

void ZipMember::verify() {
  while (remaining_ > 0) read_text(std::min<std::uint64_t>(remaining_, buffer_size));
  if (checksum_ != expected_checksum_) throw IoError("the data is damaged: it fails the archive's CRC-32 check");
}

}  // namespace isobit
