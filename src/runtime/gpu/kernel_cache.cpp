#include "runtime/gpu/kernel_cache.hpp"

#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "runtime/profiler.hpp"

namespace isobit::gpu {

KernelHandle KernelCache::find(const std::string& key) {
  const std::lock_guard lock(table_mutex_);
  const auto found = table_.find(key);
  return found == table_.end() ? nullptr : found->second.kernel.load();
}

KernelHandle KernelCache::get(const std::string& key, const std::string& source, std::string_view name) {
  std::unique_lock lock(table_mutex_);
  Entry& entry = table_[key];
  lock.unlock();
  const std::lock_guard building(entry.building);
  if (entry.kernel == nullptr) entry.kernel = build(source, name);
  return entry.kernel;
}

KernelHandle KernelCache::build(const std::string& source, std::string_view name) {
  const std::string& device = driver_.traits().info.name;
  const std::string disk_key = hash_text(driver_.traits().compiler_identity + '\n' + source);
  if (const auto binary = disk_.find(disk_key)) {
    const ProfiledSpan span(device, ProfileKind::compilation, [&] { return Work{std::string(name) + " (from disk)"}; });
    if (KernelHandle kernel = driver_.load(*binary)) {
      ++from_disk_;
      return kernel;
    }
  }
  const ProfiledSpan span(device, ProfileKind::compilation, [&] { return Work{std::string(name)}; });
  // The compiler runs on this thread, and folds constants.
  const StandardFloatMode mode;
  const CompiledKernel compiled = driver_.compile(source);
  ++compiled_;
  disk_.store(disk_key, compiled.binary);
  return compiled.handle;
}

}  // namespace isobit::gpu
