#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/tuning.hpp"
#include "gpu/disk_cache.hpp"
#include "gpu/driver.hpp"

namespace isobit::gpu {

/// Generates, caches and launches kernels through any driver.
std::shared_ptr<Backend> make_backend(std::shared_ptr<Driver> driver, Tuning tuning, DiskCache disk);

}  // namespace isobit::gpu
