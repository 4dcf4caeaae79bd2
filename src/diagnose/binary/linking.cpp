#include "diagnose/binary/linking.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <map>

#include "isobit/error.hpp"

namespace isobit::diagnose {
namespace {

/// A symbol names its version in 15 bits.
constexpr std::uint16_t version_index_mask = 0x7fff;

struct Version {
  NeededVersion names;  ///< Without a library if this file defines it.
  std::uint16_t index = 0;
};

class DynamicSection {
 public:
  explicit DynamicSection(const ElfFile& file) : file_(file), segments_(file.segments()), names_({}) {
    const auto dynamic = std::ranges::find(segments_, std::uint32_t{PT_DYNAMIC}, &ElfSegment::type);
    if (dynamic == segments_.end()) return;
    const std::string records = file.bytes().read(dynamic->offset, dynamic->size, "the dynamic section");
    const Fields fields = file.fields(records);
    const std::size_t word = file.word_size();
    for (std::size_t at = 0; at + 2 * word <= records.size() && fields.at(at, word) != DT_NULL; at += 2 * word) {
      values_[fields.at(at, word)].push_back(fields.at(at + word, word));
    }
    if (const auto table = table_at(DT_STRTAB)) {
      names_ = StringTable(table->read(0, value(DT_STRSZ).value_or(0), "the dynamic string table"));
    }
  }

  Linking linking() {
    Linking result;
    result.is_dynamic = !values_.empty();
    for (const ElfSegment& segment : segments_) {
      // The loader would fault on the missing part.
      if (segment.type == PT_LOAD) (void)file_.bytes().slice(segment.offset, segment.size, "a segment");
      if (segment.type != PT_INTERP) continue;
      const std::string path =
          file_.bytes().read(segment.offset, std::min<std::uint64_t>(segment.size, PATH_MAX), "the interpreter's name");
      result.interpreter = path.substr(0, path.find('\0'));
    }
    result.soname = text(DT_SONAME).value_or("");
    result.rpath = text(DT_RPATH);
    result.runpath = text(DT_RUNPATH);
    result.skips_default_folders = (value(DT_FLAGS_1).value_or(0) & DF_1_NODEFLIB) != 0;
    if (const auto needed = values_.find(DT_NEEDED); needed != values_.end()) {
      for (const std::uint64_t name : needed->second) result.needed.push_back(names_.at(name));
    }
    for (Version& version : needed_versions()) result.needed_versions.push_back(std::move(version.names));
    for (Version& version : defined_versions()) result.defined_versions.push_back(std::move(version.names.version));
    return result;
  }

  std::vector<DynamicSymbol> symbols() {
    const auto table = table_at(DT_SYMTAB);
    if (!table) return {};
    const std::uint64_t count = symbol_count();
    std::vector<ElfSymbol> all =
        file_.symbols(table->slice(0, count * file_.symbol_size(), "the dynamic symbol table"), names_);
    const auto index_table = table_at(DT_VERSYM);
    const std::string indices = index_table ? index_table->read(0, 2 * count, "the symbols' versions") : "";
    std::map<std::uint16_t, NeededVersion> versions;
    for (const auto& list : {needed_versions(), defined_versions()}) {
      for (const Version& version : list) versions[version.index] = version.names;
    }

    std::vector<DynamicSymbol> result;
    for (std::size_t index = 0; index < all.size(); ++index) {
      const int binding = ELF64_ST_BIND(all[index].info);
      if (binding == STB_LOCAL) continue;
      const auto found =
          indices.empty() ? versions.end() : versions.find(file_.fields(indices).u16(2 * index) & version_index_mask);
      NeededVersion version = found == versions.end() ? NeededVersion() : found->second;
      result.push_back({.name = std::move(all[index].name),
                        .version = std::move(version.version),
                        .library = std::move(version.library),
                        .defined = all[index].section != SHN_UNDEF,
                        .weak = binding == STB_WEAK});
    }
    return result;
  }

 private:
  [[nodiscard]] std::optional<std::uint64_t> value(std::uint64_t tag) const {
    const auto found = values_.find(tag);
    return found == values_.end() ? std::nullopt : std::optional(found->second.back());
  }

  std::optional<std::string> text(std::uint64_t tag) {
    const auto offset = value(tag);
    return offset ? std::optional(names_.at(*offset)) : std::nullopt;
  }

  /// Each symbol gets a copy of these names, so their length is bounded.
  std::string short_name(std::uint64_t offset) {
    std::string name = names_.at(offset);
    if (name.size() > PATH_MAX) throw IoError("damaged: a symbol version has an overlong name");
    return name;
  }

  /// From the address that `tag` gives to the end of the file.
  [[nodiscard]] std::optional<Bytes> table_at(std::uint64_t tag) const {
    const auto address = value(tag);
    if (!address) return std::nullopt;
    for (const ElfSegment& segment : segments_) {
      if (segment.type != PT_LOAD || *address < segment.address || *address - segment.address >= segment.size) continue;
      const std::uint64_t offset = segment.offset + (*address - segment.address);
      const std::uint64_t size = file_.bytes().size();
      return file_.bytes().slice(offset, size - std::min(offset, size), "a table of the dynamic section");
    }
    throw IoError(fmt::format("damaged: the dynamic section points at address {:#x}, outside the file", *address));
  }

  /// Visits records that each give the distance to the next at `link`.
  template <class Visit>
  void follow(const Bytes& table, std::uint64_t offset, std::size_t link, Visit visit) {
    for (std::uint64_t step = 1; step != 0; offset += step) {
      if (++version_records_ > 4 * version_index_mask) throw IoError("damaged: too many symbol versions");
      const std::string record = table.read(offset, link + 4, "a symbol version");
      visit(offset, file_.fields(record));
      step = file_.fields(record).u32(link);
    }
  }

  std::vector<Version> needed_versions() {
    std::vector<Version> versions;
    const auto table = table_at(DT_VERNEED);
    if (!table) return versions;
    follow(*table, 0, offsetof(Elf64_Verneed, vn_next), [&](std::uint64_t offset, const Fields& library) {
      const std::uint64_t first = offset + library.u32(offsetof(Elf64_Verneed, vn_aux));
      follow(*table, first, offsetof(Elf64_Vernaux, vna_next), [&](std::uint64_t, const Fields& version) {
        versions.push_back({{.library = short_name(library.u32(offsetof(Elf64_Verneed, vn_file))),
                             .version = short_name(version.u32(offsetof(Elf64_Vernaux, vna_name))),
                             .weak = (version.u16(offsetof(Elf64_Vernaux, vna_flags)) & VER_FLG_WEAK) != 0},
                            version.u16(offsetof(Elf64_Vernaux, vna_other))});
      });
    });
    return versions;
  }

  std::vector<Version> defined_versions() {
    std::vector<Version> versions;
    const auto table = table_at(DT_VERDEF);
    if (!table) return versions;
    follow(*table, 0, offsetof(Elf64_Verdef, vd_next), [&](std::uint64_t offset, const Fields& version) {
      if ((version.u16(offsetof(Elf64_Verdef, vd_flags)) & VER_FLG_BASE) != 0) return;
      const std::string name = table->read(offset + version.u32(offsetof(Elf64_Verdef, vd_aux)), 4, "a symbol version");
      versions.push_back({{.library = {}, .version = short_name(file_.fields(name).u32(0))},
                          version.u16(offsetof(Elf64_Verdef, vd_ndx))});
    });
    return versions;
  }

  /// The dynamic section does not give it. Without a section table it follows from the hash table.
  [[nodiscard]] std::uint64_t symbol_count() const {
    for (const ElfSection& section : file_.sections()) {
      if (section.type == SHT_DYNSYM) return section.size / file_.symbol_size();
    }
    constexpr std::string_view what = "the symbols' hash table";
    if (const auto table = table_at(DT_HASH)) return file_.fields(table->read(0, 8, what)).u32(4);
    const auto table = table_at(DT_GNU_HASH);
    if (!table) return 0;

    const std::string head = table->read(0, 16, what);
    const std::uint64_t first_hashed = file_.fields(head).u32(4);
    const std::uint64_t buckets_at = 16 + file_.word_size() * file_.fields(head).u32(8);
    const std::string buckets = table->read(buckets_at, std::uint64_t{4} * file_.fields(head).u32(0), what);
    std::uint64_t last = 0;
    for (std::size_t at = 0; at < buckets.size(); at += 4) last = std::max(last, file_.fields(buckets).at(at, 4));
    if (last < first_hashed) return first_hashed;
    constexpr std::uint64_t longest_chain = 1 << 20;
    const std::string chain = table->read_up_to(buckets_at + buckets.size() + 4 * (last - first_hashed), longest_chain);
    for (std::size_t at = 0; (file_.fields(chain).u32(at) & 1) == 0; at += 4) ++last;
    return last + 1;
  }

  const ElfFile& file_;
  std::vector<ElfSegment> segments_;
  std::map<std::uint64_t, std::vector<std::uint64_t>> values_;
  StringTable names_;
  int version_records_ = 0;
};

}  // namespace

Linking read_linking(const ElfFile& file) { return DynamicSection(file).linking(); }

std::vector<DynamicSymbol> read_dynamic_symbols(const ElfFile& file) { return DynamicSection(file).symbols(); }

}  // namespace isobit::diagnose
