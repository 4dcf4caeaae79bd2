#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/binary/elf.hpp"

// What the dynamic loader sees of a file. Like the loader, these need no section table. They throw `IoError` for
// damage.

namespace isobit::diagnose {

struct NeededVersion {
  std::string library;  ///< As in `Linking::needed`.
  std::string version;
  bool weak = false;
};

struct Linking {
  bool is_dynamic = false;
  std::string interpreter;
  std::string soname;
  std::vector<std::string> needed;
  std::optional<std::string> rpath;  ///< As written, with colons and $ORIGIN. The loader ignores it beside a RUNPATH.
  std::optional<std::string> runpath;
  bool skips_default_folders = false;  ///< Linked with -z nodefaultlib.
  std::vector<NeededVersion> needed_versions;
  std::vector<std::string> defined_versions;  ///< Without the entry that only names the file.
};

struct DynamicSymbol {
  std::string name;
  std::string version;  ///< Empty if it has none.
  std::string library;  ///< For a needed symbol with a version: the file that should define it.
  bool defined = false;
  bool weak = false;
};

Linking read_linking(const ElfFile& file);
/// Those that the file offers or needs; not the local ones.
std::vector<DynamicSymbol> read_dynamic_symbols(const ElfFile& file);

}  // namespace isobit::diagnose
