#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isobit::doctor {

struct CacheEntry {
  std::string name;
  std::string path;
  bool needs_hardware = false;  ///< A variant for some processors, beside which there is a plain one.
};

/// The entries of glibc's ld.so.cache, in any of its three layouts and in the order in which the loader tries them.
/// Throws `IoError` for damage.
std::vector<CacheEntry> parse_ld_cache(std::string_view bytes);

}  // namespace isobit::doctor
