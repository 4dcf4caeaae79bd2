#include "diagnose/doctor/loader/ld_cache.hpp"

#include <climits>
#include <cstdint>

#include "diagnose/binary/bytes.hpp"
#include "isobit/error.hpp"

namespace isobit::doctor {
namespace {

struct Layout {
  std::string_view magic;
  std::size_t count_offset;
  std::size_t header_size;
  std::size_t entry_size;
};

constexpr Layout old_layout{"ld.so-1.7.0", 12, 16, 12};
constexpr Layout new_layout{"glibc-ld.so.cache1.1", 20, 48, 24};

std::string string_at(std::string_view strings, std::uint32_t offset) {
  const std::string_view rest = offset < strings.size() ? strings.substr(offset, PATH_MAX) : std::string_view();
  const std::size_t end = rest.find('\0');
  if (end == std::string_view::npos) throw IoError("damaged: a name lies outside the file");
  return std::string(rest.substr(0, end));
}

std::size_t end_of_entries(std::string_view bytes, const Layout& layout, bool big_endian) {
  if (bytes.size() < layout.header_size) throw IoError("damaged: its header is cut short");
  const std::uint64_t count = diagnose::Fields(bytes, big_endian).u32(layout.count_offset);
  const std::uint64_t end = layout.header_size + count * layout.entry_size;
  if (end > bytes.size()) throw IoError("damaged: it is too short for its entries");
  return end;
}

std::vector<CacheEntry> read_entries(std::string_view bytes, const Layout& layout) {
  constexpr std::size_t byte_order_offset = 28;
  constexpr int big_endian_mark = 3;
  const bool is_new = &layout == &new_layout;
  const bool big_endian =
      is_new && bytes.size() > byte_order_offset && (bytes[byte_order_offset] & 3) == big_endian_mark;
  const std::size_t end = end_of_entries(bytes, layout, big_endian);
  const std::string_view strings = is_new ? bytes : bytes.substr(end);

  const diagnose::Fields fields(bytes, big_endian);
  std::vector<CacheEntry> entries;
  std::size_t text_size = 0;
  for (std::size_t at = layout.header_size; at < end; at += layout.entry_size) {
    const CacheEntry& entry =
        entries.emplace_back(CacheEntry{string_at(strings, fields.u32(at + 4)), string_at(strings, fields.u32(at + 8)),
                                        is_new && fields.u64(at + 16) != 0});
    // Entries share the tails of their names, but not to this degree.
    text_size += entry.name.size() + entry.path.size();
    if (text_size > 16 * bytes.size()) throw IoError("damaged: its names overlap");
  }
  return entries;
}

}  // namespace

std::vector<CacheEntry> parse_ld_cache(std::string_view bytes) {
  if (bytes.starts_with(new_layout.magic)) return read_entries(bytes, new_layout);
  if (!bytes.starts_with(old_layout.magic)) throw IoError("not in the format of ld.so.cache");
  // Until glibc 2.32 the new table followed the old one, aligned.
  const std::size_t next = (end_of_entries(bytes, old_layout, false) + 7) / 8 * 8;
  if (next < bytes.size() && bytes.substr(next).starts_with(new_layout.magic)) {
    return read_entries(bytes.substr(next), new_layout);
  }
  return read_entries(bytes, old_layout);
}

}  // namespace isobit::doctor
