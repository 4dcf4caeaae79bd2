#include "diagnose/binary/strings.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace isobit::diagnose {
namespace {

constexpr std::size_t context = 200;
constexpr std::size_t most_strings = 1024;
constexpr std::uint64_t piece_size = 1 << 18;

bool is_text(char byte) { return (byte >= ' ' && byte <= '~') || byte == '\t'; }

std::string line_around(std::string_view piece, std::size_t start, std::size_t end) {
  for (std::size_t taken = 0; taken < context && start > 0 && is_text(piece[start - 1]); ++taken) --start;
  for (std::size_t taken = 0; taken < context && end < piece.size() && is_text(piece[end]); ++taken) ++end;
  return std::string(piece.substr(start, end - start));
}

void search(const Bytes& data, const std::vector<std::string_view>& needles, std::set<std::string>& found) {
  std::size_t longest = 0;
  for (const std::string_view needle : needles) longest = std::max(longest, needle.size());
  for (std::uint64_t offset = 0; offset < data.size(); offset += piece_size) {
    const std::size_t before = std::min<std::uint64_t>(offset, context);
    const std::string piece = data.read_up_to(offset - before, before + piece_size + longest + context);
    for (const std::string_view needle : needles) {
      for (std::size_t at = before; at < piece.size() && found.size() < most_strings; ++at) {
        const void* match = ::memmem(piece.data() + at, piece.size() - at, needle.data(), needle.size());
        if (match == nullptr) break;
        at = static_cast<const char*>(match) - piece.data();
        if (at >= before + piece_size) break;
        found.insert(line_around(piece, at, at + needle.size()));
      }
    }
  }
}

}  // namespace

std::vector<std::string> find_strings(const ElfFile& file, const std::vector<std::string_view>& needles) {
  std::set<std::string> found;
  const std::vector<ElfSection> sections = file.sections();
  if (sections.empty()) search(file.bytes(), needles, found);
  std::uint64_t searched = 0;
  for (const ElfSection& section : sections) {
    if (section.type != SHT_PROGBITS ||
        !(section.name.starts_with(".rodata") || section.name.starts_with(".lrodata"))) {
      continue;
    }
    search(file.content(section), needles, found);
    searched += section.size;
    // Only sections that overlap add up to more than the file.
    if (searched > file.bytes().size()) break;
  }
  return {found.begin(), found.end()};
}

}  // namespace isobit::diagnose
