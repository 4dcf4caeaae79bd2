#include "runtime/backend.hpp"

#include <set>
#include <utility>

#include "base/fork_safe_mutex.hpp"
#include "runtime/guest.hpp"

namespace isobit {

Backend::Backend(DeviceInfo info, std::shared_ptr<MemorySource> memory)
    : info_(std::move(info)), pool_(std::make_shared<MemoryPool>(std::move(memory), info_.name, info_.memory_bytes)) {}

DeviceCounters Backend::counters() const {
  return {.passes = passes_, .bytes_in_use = pool_->bytes_in_use(), .peak_bytes_in_use = pool_->peak_bytes_in_use()};
}

BufferPtr Backend::keep(const std::string& name, const std::function<BufferPtr()>& make) {
  std::unique_lock lock(fork_safe_mutex<Backend>());
  if (const auto found = kept_.find(name); found != kept_.end()) {
    // Nothing tells us when a graph that reads it has gone.
    static auto& captured = *new std::set<BufferPtr>;
    if (Guest::is_captured()) captured.insert(found->second);
    return found->second;
  }
  lock.unlock();
  // A guest's memory would not stay.
  const std::unique_ptr<const GuestScope, void (*)(const GuestScope*)> guest(
      std::exchange(Guest::scope, nullptr), [](const GuestScope* scope) { Guest::scope = scope; });
  const BufferPtr made = make();
  // Buffers go back to the pool, which has a lock of its own, after this one is given up.
  std::map<std::string, BufferPtr> dropped;
  lock.lock();
  if (kept_bytes_ > most_kept_bytes) {
    dropped.swap(kept_);
    kept_bytes_ = 0;
  }
  kept_bytes_ += made->capacity;
  BufferPtr kept = kept_.emplace(name, made).first->second;
  lock.unlock();
  return kept;
}

Device::Device(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}
Backend& Device::backend() const { return *backend_; }
const std::string& Device::name() const { return info().name; }
const DeviceInfo& Device::info() const { return backend_->info(); }
DeviceCounters Device::counters() const { return backend_->counters(); }
void Device::release_unused_memory() const { backend_->pool().release_idle(); }

}  // namespace isobit
