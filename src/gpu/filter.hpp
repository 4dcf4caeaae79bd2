#pragma once

#include "backend/filter_job.hpp"
#include "gpu/pipeline.hpp"

namespace isobit::gpu {

void add_filter(Pipeline& pipeline, const FilterJob& job);

}  // namespace isobit::gpu
