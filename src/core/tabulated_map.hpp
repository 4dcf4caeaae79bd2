#pragma once

#include "core/map_job.hpp"

// A long program from one array of 16-bit elements to another has so few cases that a table of them all is faster.

namespace isobit {

/// Each does the job if a table suits it, and says whether that is so.
bool run_by_table(const MapJob& job, const cpu::Context& context);
bool add_by_table(const MapJob& job, gpu::Pipeline& pipeline);

}  // namespace isobit
