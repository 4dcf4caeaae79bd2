#pragma once

#include "backend/memory_pool.hpp"
#include "isobit/kernel.hpp"

namespace isobit {

/// Zeroed `IbExactSum`s.
BufferPtr allocate_sums(const ExactSums& sums, const Device& device);

Array round_sums(const ExactSums& sums, BufferPtr limbs, const Device& device);

}  // namespace isobit
