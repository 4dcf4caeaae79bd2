#pragma once

#include "runtime/gpu/pipeline.hpp"

namespace isobit::gpu {

/// Adds a launch that zeroes `words` i64 of `memory`, and one at `other` unless that is null.
void add_clearing(Pipeline& pipeline, MemoryHandle memory, std::int64_t words, MemoryHandle other = nullptr);

/// The same for new scratch memory.
MemoryHandle add_zeros(Pipeline& pipeline, std::int64_t words, MemoryHandle other = nullptr);

}  // namespace isobit::gpu
