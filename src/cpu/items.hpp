#pragma once

#include <string_view>

#include "backend/item_job.hpp"

namespace isobit::cpu {

/// Runs an item kernel as a parallel loop, in the build for the named instruction set.
void run_items(const ItemJob& job, std::string_view instruction_set, int threads);

}  // namespace isobit::cpu
