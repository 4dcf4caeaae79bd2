#pragma once

#include <string>
#include <vector>

#include "backend/item_job.hpp"
#include "backend/tuning.hpp"
#include "gpu/driver.hpp"

namespace isobit::gpu {

/// Wraps an item kernel in a launch, with one thread per item.
class ItemLaunch {
 public:
  ItemLaunch(const ItemJob& job, const Traits& traits, const Tuning& tuning);

  /// What the source depends on.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::string source() const;

  [[nodiscard]] Grid grid() const { return grid_; }
  [[nodiscard]] std::vector<MemoryHandle> buffers() const;
  [[nodiscard]] std::vector<std::int64_t> words() const;

 private:
  const ItemJob& job_;
  const Traits& traits_;
  Grid grid_;
};

}  // namespace isobit::gpu
