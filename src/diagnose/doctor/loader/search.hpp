#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/binary/linking.hpp"
#include "diagnose/doctor/facts.hpp"
#include "diagnose/doctor/loader/library_file.hpp"

namespace isobit::doctor {

struct SearchFolder {
  const Root* root;  ///< $ORIGIN can lie on this machine while the rest lies under a root folder.
  std::string path;
  std::string source;
};

/// What the file that asks for a library adds to the search.
struct OwnSearch {
  std::vector<SearchFolder> rpath;  ///< With those of the files that loaded it.
  std::optional<std::vector<SearchFolder>> runpath;
  bool skips_defaults = false;
  std::vector<SearchFolder> last_resort;  ///< Where a Python package looks by itself.
};

struct SearchResult {
  Library library;
  const Root* root = nullptr;  ///< Of the first copy.
};

/// The ELF class and machine of this program.
diagnose::ElfHeader native_abi();

/// Where glibc's loader finds a library, worked out without loading anything.
class LibrarySearch {
 public:
  /// With no `root`, only folders beside the program are searched.
  LibrarySearch(const Root* root, const Environment& environment, const diagnose::ElfHeader& abi, Lines& not_checked);

  [[nodiscard]] SearchResult find(const std::string& name, const OwnSearch& own = {}) const;
  /// The search on behalf of the file at `path`, which one with the search `parent` loaded.
  [[nodiscard]] OwnSearch on_behalf_of(const Root& root, const std::string& path, const diagnose::Linking& linking,
                                       const OwnSearch& parent) const;
  /// LD_PRELOAD and /etc/ld.so.preload.
  [[nodiscard]] const std::vector<Library>& preloads() const { return preloads_; }

 private:
  void read_configuration(const std::string& path, int depth);
  void read_cache(Lines& not_checked);
  void read_preloads(const std::string& list, const std::string& source);
  [[nodiscard]] std::string expand(std::string folder, const std::string& origin) const;
  void try_file(const Root& root, const std::string& path, const std::string& source, SearchResult& result) const;

  const Root* root_;
  diagnose::ElfHeader abi_;
  std::string triple_;
  bool is_multiarch_ = false;
  bool is_complete_ = false;
  bool has_c_library_ = true;
  std::vector<SearchFolder> library_path_;
  std::optional<std::multimap<std::string, std::string>> cache_;
  Lines configuration_files_;
  Lines configured_;
  Lines defaults_;
  Lines other_places_;
  std::vector<Library> preloads_;
  std::multimap<std::string, LibraryFile> preloaded_;  ///< By soname.
};

}  // namespace isobit::doctor
