#include "media/pictures/exif.hpp"

#include <algorithm>
#include <map>

#include "media/binary.hpp"

namespace isobit::pictures {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr uint32_t text_type = 2;
constexpr uint32_t long_type = 4;
constexpr uint32_t orientation_tag = 0x112;
constexpr uint32_t camera_directory_tag = 0x8769;
constexpr uint32_t pictures_tag = 0xb002;
constexpr uint64_t entry_bytes = 12;
constexpr uint64_t header_bytes = 8;

struct Entry {
  uint32_t type = 0;
  uint32_t count = 0;
  /// Of the four bytes that hold the value, or else its position.
  uint64_t position = 0;
};

/// Directories of tagged values, as in TIFF.
struct Tiff {
  explicit Tiff(std::string_view its_data)
      : data(its_data.starts_with("II") || its_data.starts_with("MM") ? its_data : "") {}

  [[nodiscard]] uint32_t number(uint64_t position, uint64_t size) const {
    return number_at(data, position, size, data.starts_with('M'));
  }

  [[nodiscard]] std::map<uint32_t, Entry> directory_at(uint64_t start) const {
    std::map<uint32_t, Entry> entries;
    const uint64_t count = start < header_bytes ? 0 : std::min<uint64_t>(number(start, 2), data.size() / entry_bytes);
    for (uint64_t k = 0; k < count; ++k) {
      const uint64_t at = start + 2 + k * entry_bytes;
      entries.try_emplace(number(at, 2), Entry{number(at + 2, 2), number(at + 4, 4), at + 8});
    }
    return entries;
  }

  [[nodiscard]] std::map<uint32_t, Entry> first_directory() const { return directory_at(number(4, 4)); }

  std::string_view data;
};

using Texts = std::map<uint32_t, std::string_view>;

Texts texts_in(const Tiff& tiff, const std::map<uint32_t, Entry>& directory) {
  // Two directories must fit in one of JPEG's segments.
  uint64_t room = 30000;
  Texts texts;
  for (const auto& [tag, entry] : directory) {
    const uint64_t start = entry.count <= 4 ? entry.position : tiff.number(entry.position, 4);
    const uint64_t bytes = entry_bytes + entry.count + 1;
    if (entry.type != text_type || tag == camera_directory_tag) continue;
    if (start + entry.count > tiff.data.size() || bytes > room) continue;
    room -= bytes;
    texts[tag] = tiff.data.substr(start, entry.count);
  }
  return texts;
}

/// Appends a directory and its values. If it `leads_on`, it points at their end for the camera's directory.
void append_directory(std::string& exif, const Texts& texts, bool leads_on) {
  const uint64_t count = texts.size() + (leads_on ? 1 : 0);
  const uint64_t values_at = exif.size() + 2 + count * entry_bytes + 4;
  std::map<uint32_t, std::string> entries;
  std::string values;
  for (const auto& [tag, text] : texts) {
    std::string field = text.size() <= 4 ? std::string(text) : big_endian(values_at + values.size(), 4);
    field.resize(4);
    entries[tag] = big_endian(text_type, 2) + big_endian(text.size(), 4) + field;
    if (text.size() > 4) values.append(text).append(text.size() % 2, '\0');
  }
  if (leads_on) {
    entries[camera_directory_tag] =
        big_endian(long_type, 2) + big_endian(1, 4) + big_endian(values_at + values.size(), 4);
  }
  exif += big_endian(count, 2);
  for (const auto& [tag, entry] : entries) exif += big_endian(tag, 2) + entry;
  exif += big_endian(0, 4) + values;
}

}  // namespace

int exif_orientation(std::string_view exif) {
  const Tiff tiff(exif);
  const Entry entry = tiff.first_directory()[orientation_tag];
  const uint32_t value = tiff.number(entry.position, entry.type == long_type ? 4 : 2);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

std::string exif_texts(std::string_view exif) {
  const Tiff tiff(exif);
  const std::map<uint32_t, Entry> first = tiff.first_directory();
  const auto link = first.find(camera_directory_tag);
  const Texts general = texts_in(tiff, first);
  const Texts camera =
      texts_in(tiff, tiff.directory_at(link == first.end() ? 0 : tiff.number(link->second.position, 4)));
  if (general.empty() && camera.empty()) return "";
  std::string result = "MM" + big_endian(42, 2) + big_endian(header_bytes, 4);
  append_directory(result, general, !camera.empty());
  if (!camera.empty()) append_directory(result, camera, false);
  return result;
}

int count_views(std::string_view index) {
  constexpr uint64_t picture_bytes = 16;
  // The class of a panorama's parts, a stereo pair and views from several angles.
  constexpr uint32_t multi_frame = 2;
  const Tiff tiff(index);
  const Entry list = tiff.first_directory()[pictures_tag];
  const uint64_t start = tiff.number(list.position, 4);
  int views = 0;
  for (uint64_t at = start; at < std::min<uint64_t>(start + list.count, index.size()); at += picture_bytes) {
    views += (tiff.number(at, 4) >> 16 & 0xff) == multi_frame ? 1 : 0;
  }
  return views;
}

}  // namespace isobit::pictures
