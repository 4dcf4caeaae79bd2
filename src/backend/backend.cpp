#include "backend/backend.hpp"

#include <utility>

namespace isobit {

Backend::Backend(DeviceInfo info, std::shared_ptr<MemorySource> memory)
    : info_(std::move(info)), pool_(std::make_shared<MemoryPool>(std::move(memory), info_.name, info_.memory_bytes)) {}

DeviceCounters Backend::counters() const {
  return {.passes = passes_, .bytes_in_use = pool_->bytes_in_use(), .peak_bytes_in_use = pool_->peak_bytes_in_use()};
}

Device::Device(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}
Backend& Device::backend() const { return *backend_; }
const std::string& Device::name() const { return info().name; }
const DeviceInfo& Device::info() const { return backend_->info(); }
DeviceCounters Device::counters() const { return backend_->counters(); }
void Device::finish() const { backend_->finish(); }
void Device::release_unused_memory() const { backend_->pool().release_idle(); }

}  // namespace isobit
