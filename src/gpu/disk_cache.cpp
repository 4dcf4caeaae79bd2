#include "gpu/disk_cache.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <utility>
#include <vector>

#include "base/environment.hpp"
#include "base/hash.hpp"

namespace isobit::gpu {
namespace {

namespace fs = std::filesystem;

// An entry is the checksum of its key and binary, then the binary.
constexpr std::size_t checksum_bytes = 32;
constexpr std::string_view extension = ".ibkernel";

}  // namespace

DiskCache::DiskCache(fs::path folder, std::uint64_t max_bytes) : folder_(std::move(folder)), max_bytes_(max_bytes) {}

fs::path DiskCache::default_folder() {
  if (const std::string chosen = environment_variable("ISOBIT_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const fs::path xdg = environment_variable("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "isobit";
  if (const fs::path home = environment_variable("HOME"); home.is_absolute()) return home / ".cache" / "isobit";
  return {};
}

fs::path DiskCache::path_of(const std::string& key) const { return folder_ / (key + std::string(extension)); }

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(key);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error || size <= checksum_bytes || size > max_bytes_) return std::nullopt;
  std::string entry(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(entry.data(), static_cast<std::streamsize>(size)))
    return std::nullopt;
  std::string binary = entry.substr(checksum_bytes);
  if (!entry.starts_with(hash_text(key + binary))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return binary;
}

void DiskCache::store(const std::string& key, const std::string& binary) const {
  if (folder_.empty() || binary.empty()) return;
  static std::atomic<unsigned> serial = 0;
  std::error_code error;
  fs::create_directories(folder_, error);
  // With our extension, so that `trim` also clears what a killed process left.
  const fs::path temporary = path_of(fmt::format("{}.{}.{}", key, getpid(), serial++));
  std::ofstream file(temporary, std::ios::binary);
  file << hash_text(key + binary) << binary;
  file.close();
  if (file) fs::rename(temporary, path_of(key), error);
  if (!file || error) fs::remove(temporary, error);
  trim();
}

void DiskCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator it(folder_, error); !error && it != fs::directory_iterator(); it.increment(error)) {
    // Another process may remove an entry meanwhile.
    std::error_code gone;
    const std::uintmax_t bytes = it->file_size(gone);
    if (gone || it->path().extension() != extension) continue;
    entries.push_back({it->last_write_time(gone), bytes, it->path()});
    total += bytes;
  }
  if (total <= max_bytes_) return;
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= max_bytes_ / 4 * 3) break;
    fs::remove(entry.path, error);
    total -= entry.bytes;
  }
}

}  // namespace isobit::gpu
