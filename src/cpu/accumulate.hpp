#pragma once

#include "backend/backend.hpp"
#include "backend/tuning.hpp"
#include "cpu/loops.hpp"

namespace isobit::cpu {

void run_accumulation(const Pass& pass, const Accumulation& accumulation, const InstructionSet& isa,
                      const Tuning& tuning, const Buffer& output);

}  // namespace isobit::cpu
