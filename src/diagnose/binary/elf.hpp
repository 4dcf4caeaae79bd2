#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/binary/bytes.hpp"

namespace isobit::diagnose {

/// The numbers are those of <elf.h>.
struct ElfHeader {
  int bits = 64;
  bool big_endian = false;
  std::uint8_t abi_version = 0;
  std::uint16_t type = 0;
  std::uint16_t machine = 0;
  std::uint32_t flags = 0;
};

struct ElfSection {
  std::string name;
  std::uint32_t type = 0;
  std::uint64_t flags = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
};

struct ElfSegment {
  std::uint32_t type = 0;
  std::uint64_t offset = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;  ///< In the file.
};

struct ElfSymbol {
  std::string name;
  std::uint8_t info = 0;
  std::uint8_t other = 0;
  std::uint16_t section = 0;
};

/// Names that end in a zero byte, by their offset.
class StringTable {
 public:
  explicit StringTable(std::string content);
  /// Throws `IoError` for an offset outside the table, and once far more text has been asked for than it holds.
  std::string at(std::uint64_t offset);

 private:
  std::string content_;
  std::uint64_t allowance_;
};

bool is_elf(const Bytes& bytes);
/// Such as "x86-64", for `ElfHeader::machine`.
std::string machine_name(std::uint16_t machine);

/// The tables of an ELF file of either class and byte order. Each call reads anew, and throws `IoError` for damage.
class ElfFile {
 public:
  explicit ElfFile(Bytes bytes);

  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  [[nodiscard]] const ElfHeader& header() const { return header_; }
  /// The size of an address.
  [[nodiscard]] std::size_t word_size() const { return header_.bits / 8; }
  [[nodiscard]] std::size_t symbol_size() const { return header_.bits == 64 ? 24 : 16; }
  [[nodiscard]] Fields fields(std::string_view record) const { return Fields(record, header_.big_endian); }

  [[nodiscard]] std::vector<ElfSection> sections() const;
  [[nodiscard]] std::vector<ElfSegment> segments() const;
  /// Empty for a section that takes no room in the file.
  [[nodiscard]] Bytes content(const ElfSection& section) const;
  [[nodiscard]] std::vector<ElfSymbol> symbols(const Bytes& table, StringTable& names) const;

 private:
  struct Table {
    std::uint64_t offset = 0;
    std::uint64_t entry_size = 0;
    std::uint64_t count = 0;
  };

  [[nodiscard]] std::string read_table(const Table& table, std::size_t least_entry_size, std::string_view what) const;

  Bytes bytes_;
  ElfHeader header_;
  Table segments_;
  Table sections_;
  std::uint32_t names_section_ = 0;
};

}  // namespace isobit::diagnose
