#pragma once

#include "backend/paint_job.hpp"
#include "backend/tuning.hpp"

namespace isobit::cpu {

void run_paint(const PaintJob& job, const Tuning& tuning);

}  // namespace isobit::cpu
