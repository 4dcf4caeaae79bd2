#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/gpu/disk_cache.hpp"
#include "runtime/gpu/driver.hpp"

namespace isobit::gpu {

/// A device's kernels: by structure in memory, so that a hit builds no source, and by source on disk.
class KernelCache {
 public:
  KernelCache(Driver& driver, DiskCache disk) : driver_(driver), disk_(std::move(disk)) {}

  /// Null if it has yet to be built.
  KernelHandle find(const std::string& key);
  /// Threads build different kernels at the same time, and wait for each other's equal ones. `name` is for profiles.
  KernelHandle get(const std::string& key, const std::string& source, std::string_view name = "kernel");

  [[nodiscard]] std::uint64_t compiled() const { return compiled_; }
  [[nodiscard]] std::uint64_t from_disk() const { return from_disk_; }

 private:
  KernelHandle build(const std::string& source, std::string_view name);

  Driver& driver_;
  DiskCache disk_;
  struct Entry {
    std::atomic<KernelHandle> kernel = nullptr;
    std::mutex building;
  };
  std::mutex table_mutex_;
  std::unordered_map<std::string, Entry> table_;
  std::atomic<std::uint64_t> compiled_ = 0;
  std::atomic<std::uint64_t> from_disk_ = 0;
};

}  // namespace isobit::gpu
