#pragma once

#include "gpu/pipeline.hpp"

namespace isobit::gpu {

void add_map(Pipeline& pipeline, const Pass& pass, std::span<const BufferPtr> outputs);

/// `flag` holds the serial number of the last reduction that left an output unsure.
void add_reduce(Pipeline& pipeline, const Pass& pass, const Reduction& reduction, const Buffer& flag,
                const Buffer& output);

void add_accumulation(Pipeline& pipeline, const Pass& pass, const Accumulation& accumulation, const Buffer& flag,
                      const Buffer& output);

}  // namespace isobit::gpu
