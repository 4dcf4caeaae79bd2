#pragma once

#include "backend/paint_job.hpp"
#include "gpu/pipeline.hpp"

namespace isobit::gpu {

void add_paint(Pipeline& pipeline, const PaintJob& job);

}  // namespace isobit::gpu
