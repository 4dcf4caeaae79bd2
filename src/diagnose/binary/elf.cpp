#include "diagnose/binary/elf.hpp"

#include <elf.h>
#include <fmt/format.h>

#include "isobit/error.hpp"

namespace isobit::diagnose {
namespace {

constexpr std::uint64_t most_table_entries = 1 << 22;

ElfSection section_from(const Fields& entry, std::size_t word) {
  return {.name = {},
          .type = entry.u32(4),
          .flags = entry.at(8, word),
          .offset = entry.at(8 + 2 * word, word),
          .size = entry.at(8 + 3 * word, word),
          .link = entry.u32(8 + 4 * word),
          .info = entry.u32(12 + 4 * word)};
}

}  // namespace

// Names may share their endings, so a few times the table's size is normal. A file whose every entry points at one long
// name would fill the memory.
StringTable::StringTable(std::string content)
    : content_(std::move(content)), allowance_(8 * content_.size() + (std::uint64_t{16} << 20)) {}

std::string StringTable::at(std::uint64_t offset) {
  if (offset == 0 && content_.empty()) return {};
  const std::size_t end = content_.find('\0', offset);
  if (end == std::string::npos) throw IoError("damaged: a name lies outside its string table");
  if (end - offset > allowance_) throw IoError("damaged: the names are far longer than their string table");
  allowance_ -= end - offset;
  return content_.substr(offset, end - offset);
}

bool is_elf(const Bytes& bytes) { return bytes.read_up_to(0, SELFMAG) == ELFMAG; }

std::string machine_name(std::uint16_t machine) {
  switch (machine) {
    case EM_386: return "x86";
    case EM_X86_64: return "x86-64";
    case EM_ARM: return "ARM";
    case EM_AARCH64: return "AArch64";
    case EM_PPC64: return "PowerPC 64";
    case EM_S390: return "IBM Z";
    case EM_RISCV: return "RISC-V";
    case EM_CUDA: return "NVIDIA GPU";
    case EM_AMDGPU: return "AMD GPU";
    default: return fmt::format("machine {}", machine);
  }
}

ElfFile::ElfFile(Bytes bytes) : bytes_(std::move(bytes)) {
  if (!is_elf(bytes_)) throw IoError("not an ELF file");
  const std::string identity = bytes_.read(0, EI_NIDENT, "the ELF header");
  const char word_class = identity[EI_CLASS];
  const char order = identity[EI_DATA];
  if ((word_class != ELFCLASS32 && word_class != ELFCLASS64) || (order != ELFDATA2LSB && order != ELFDATA2MSB)) {
    throw IoError("damaged: the ELF header has an unknown class or byte order");
  }
  header_.bits = word_class == ELFCLASS64 ? 64 : 32;
  header_.big_endian = order == ELFDATA2MSB;
  header_.abi_version = identity[EI_ABIVERSION];

  const std::size_t word = word_size();
  const std::size_t rest = 24 + 3 * word;
  const std::string record = bytes_.read(0, rest + 16, "the ELF header");
  const Fields header = fields(record);
  header_.type = header.u16(16);
  header_.machine = header.u16(18);
  header_.flags = header.u32(rest);
  segments_ = {header.at(24 + word, word), header.u16(rest + 6), header.u16(rest + 8)};
  sections_ = {header.at(24 + 2 * word, word), header.u16(rest + 10), header.u16(rest + 12)};
  names_section_ = header.u16(rest + 14);
}

std::string ElfFile::read_table(const Table& table, std::size_t least_entry_size, std::string_view what) const {
  if (table.count == 0) return {};
  if (table.entry_size < least_entry_size || table.count > most_table_entries) {
    throw IoError(fmt::format("damaged: {} has {} entries of {} bytes", what, table.count, table.entry_size));
  }
  return bytes_.read(table.offset, table.count * table.entry_size, what);
}

std::vector<ElfSection> ElfFile::sections() const {
  if (sections_.offset == 0) return {};
  constexpr std::string_view what = "the section table";
  const std::size_t word = word_size();
  const std::size_t entry_size = 16 + 6 * word;

  // Numbers too large for the header are kept in the first section.
  Table table = sections_;
  const ElfSection first =
      section_from(fields(read_table({table.offset, table.entry_size, 1}, entry_size, what)), word);
  if (table.count == 0) table.count = first.size;
  const std::uint32_t names_section = names_section_ == SHN_XINDEX ? first.link : names_section_;

  const std::string records = read_table(table, entry_size, what);
  const auto entry = [&](std::uint64_t index) {
    return fields(std::string_view(records).substr(index * table.entry_size));
  };
  std::vector<ElfSection> sections;
  sections.reserve(table.count);
  for (std::uint64_t index = 0; index < table.count; ++index) sections.push_back(section_from(entry(index), word));
  if (names_section == SHN_UNDEF) return sections;
  if (names_section >= sections.size()) throw IoError("damaged: the section of section names does not exist");

  StringTable names(bytes_.read(sections[names_section].offset, sections[names_section].size, "the section names"));
  for (std::uint64_t index = 0; index < table.count; ++index) sections[index].name = names.at(entry(index).u32(0));
  return sections;
}

std::vector<ElfSegment> ElfFile::segments() const {
  const std::size_t word = word_size();
  const std::string records = read_table(segments_, 8 + 6 * word, "the segment table");
  std::vector<ElfSegment> segments;
  segments.reserve(segments_.count);
  for (std::uint64_t index = 0; index < segments_.count; ++index) {
    const Fields entry = fields(std::string_view(records).substr(index * segments_.entry_size));
    segments.push_back({entry.u32(0), entry.at(word, word), entry.at(2 * word, word), entry.at(4 * word, word)});
  }
  return segments;
}

Bytes ElfFile::content(const ElfSection& section) const {
  if (section.type == SHT_NOBITS) return Bytes::in_memory({});
  return bytes_.slice(section.offset, section.size, "section " + section.name);
}

std::vector<ElfSymbol> ElfFile::symbols(const Bytes& table, StringTable& names) const {
  const std::string records = table.read(0, table.size(), "the symbol table");
  const std::size_t info = header_.bits == 64 ? 4 : 12;
  std::vector<ElfSymbol> symbols;
  symbols.reserve(records.size() / symbol_size());
  for (std::size_t offset = 0; offset + symbol_size() <= records.size(); offset += symbol_size()) {
    const Fields entry = fields(std::string_view(records).substr(offset));
    symbols.push_back({names.at(entry.u32(0)), entry.u8(info), entry.u8(info + 1), entry.u16(info + 2)});
  }
  return symbols;
}

}  // namespace isobit::diagnose
