#include "runtime/cpu/item_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "ops/layers/kernels/weigh_taps.h"
#define IB_T f32
#include "ops/layers/kernels/weigh_taps.h"
#undef IB_T
#define IB_T f64
#include "ops/layers/kernels/weigh_taps.h"
#undef IB_T
// clang-format on

IB_ITEM_LOOPS(weigh_taps, floats);

}  // namespace isobit::cpu::IB_ISA
