#pragma once

#include "core/map_job.hpp"

namespace isobit {

/// Adds a map that transposes as kernels/map_turned.cl does, or says that this is no such map.
bool add_turned(const MapJob& job, gpu::Pipeline& pipeline);

}  // namespace isobit
