#include "io/zip_directory.hpp"

#include <algorithm>

#include "isobit/error.hpp"

// Record sizes and field offsets are those of the .ZIP File Format Specification.

namespace isobit {
namespace {

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

[[noreturn]] void throw_damaged() { throw IoError("the archive's directory is damaged"); }

/// The end record is followed by a comment of up to 65,535 bytes, so it has to be searched for.
Extent locate_directory(InputFile& file) {
  constexpr std::size_t end_size = 22;
  constexpr std::size_t locator_size = 20;
  const std::size_t tail_size = std::min<std::uint64_t>(file.size(), locator_size + end_size + 0xffff);
  file.seek(file.size() - tail_size);
  const std::string tail = file.read_text(tail_size);
  const std::size_t end = tail_size < end_size ? std::string::npos : tail.rfind("PK\5\6", tail_size - end_size);
  if (end == std::string::npos) throw IoError("the archive is truncated: it has no directory at its end");

  if (end >= locator_size && tail.compare(end - locator_size, 4, "PK\6\7") == 0) {
    file.seek(field_at<std::uint64_t>(tail, end - locator_size + 8));
    const std::string zip64_end = file.read_text(56);
    if (!zip64_end.starts_with("PK\6\6")) throw_damaged();
    return {.offset = field_at<std::uint64_t>(zip64_end, 48), .size = field_at<std::uint64_t>(zip64_end, 40)};
  }
  return {.offset = field_at<std::uint32_t>(tail, end + 16), .size = field_at<std::uint32_t>(tail, end + 12)};
}

/// A 32-bit field that is all ones has its value in the zip64 block of the extra fields.
void apply_zip64_fields(ZipEntry& entry, std::string_view extras) {
  while (extras.size() >= 4) {
    const bool is_zip64 = field_at<std::uint16_t>(extras, 0) == 1;
    std::string_view block = extras.substr(4, field_at<std::uint16_t>(extras, 2));
    extras.remove_prefix(4 + block.size());
    if (!is_zip64) continue;
    for (std::uint64_t* field : {&entry.size, &entry.stored_size, &entry.header_offset}) {
      if (*field != 0xffffffff) continue;
      if (block.size() < 8) throw_damaged();
      *field = field_at<std::uint64_t>(block, 0);
      block.remove_prefix(8);
    }
  }
}

ZipEntry read_entry(InputFile& file) {
  const std::string record = file.read_text(46);
  if (!record.starts_with("PK\1\2")) throw_damaged();
  ZipEntry entry{.name = file.read_text(field_at<std::uint16_t>(record, 28)),
                 .encrypted = (field_at<std::uint16_t>(record, 8) & 1) != 0,
                 .method = field_at<std::uint16_t>(record, 10),
                 .checksum = field_at<std::uint32_t>(record, 16),
                 .stored_size = field_at<std::uint32_t>(record, 20),
                 .size = field_at<std::uint32_t>(record, 24),
                 .header_offset = field_at<std::uint32_t>(record, 42)};
  apply_zip64_fields(entry, file.read_text(field_at<std::uint16_t>(record, 30)));
  file.read_text(field_at<std::uint16_t>(record, 32));  // The comment.
  return entry;
}

}  // namespace

std::vector<ZipEntry> read_zip_directory(InputFile& file) {
  const Extent directory = locate_directory(file);
  file.seek(directory.offset);
  if (directory.size > file.remaining()) throw_damaged();
  const std::uint64_t bytes_after = file.remaining() - directory.size;
  std::vector<ZipEntry> entries;
  while (file.remaining() > bytes_after) entries.push_back(read_entry(file));
  return entries;
}

}  // namespace isobit
