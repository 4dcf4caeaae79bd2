#pragma once

#include "backend/item_job.hpp"
#include "cpu/loops.hpp"

namespace isobit::cpu {

/// Runs an item kernel as a parallel loop, in the build for the named instruction set.
void run_items(const ItemJob& job, const InstructionSet& isa, int threads);

}  // namespace isobit::cpu
