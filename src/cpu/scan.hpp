#pragma once

#include "backend/backend.hpp"
#include "backend/tuning.hpp"
#include "cpu/loops.hpp"

namespace isobit::cpu {

void run_scan(const Pass& pass, const Scan& scan, const MapLoops& map, const Tuning& tuning, const Buffer& output);

}  // namespace isobit::cpu
