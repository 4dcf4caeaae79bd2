#pragma once

#include <cstdint>

// The dialect's sums, for scans and scatters.

namespace isobit::cpu::running {

#include "dialect/all_types.h"

#define IB_LIMB_SPACE
#include "dialect/fixed_point.h"
#undef IB_LIMB_SPACE

#define IB_REAL f64
#define IB_LEVELS 2
#define IB_TERMS IB_TERMS_SINGLE
#define IB_MOMENTS 0

// clang-format off
struct F32Sums {
  using Input = f32;
#define IB_INPUT f32
#include "dialect/certified_sum.h"
#include "dialect/fixed_sum.h"
#include "ops/scan/kernels/fixed_prefix.h"
#include "ops/scan/kernels/prefix_estimate.h"
#include "dialect/bin_sum.h"
#undef IB_INPUT
};

struct F64Sums {
  using Input = f64;
#define IB_INPUT f64
#include "dialect/certified_sum.h"
#include "dialect/fixed_sum.h"
#include "ops/scan/kernels/fixed_prefix.h"
#include "dialect/bin_sum.h"
#undef IB_INPUT
};
// clang-format on

#undef IB_MOMENTS
#undef IB_TERMS
#undef IB_LEVELS
#undef IB_REAL

}  // namespace isobit::cpu::running
