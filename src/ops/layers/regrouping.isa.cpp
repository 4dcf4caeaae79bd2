#include "runtime/cpu/item_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "ops/matmul/kernels/arguments.h"
#include "ops/matmul/kernels/tensor_rule.h"
#include "ops/layers/kernels/find_reach.h"
#include "ops/layers/kernels/regroup.h"
#define IB_T u8
#include "ops/layers/kernels/find_reach.h"
#undef IB_T
#define IB_T f16
#include "ops/layers/kernels/regroup.h"
#undef IB_T
#define IB_T bf16
#include "ops/layers/kernels/regroup.h"
#undef IB_T
#define IB_T f32
#include "ops/layers/kernels/regroup.h"
#undef IB_T
#define IB_T f64
#include "ops/layers/kernels/regroup.h"
#undef IB_T
// clang-format on

#define IB_FOR_weights(X, argument) IB_FOR_halves(X, argument) IB_FOR_floats(X, argument)
IB_ITEM_LOOPS(find_reach, bytes);
IB_ITEM_LOOPS(regroup, weights);

}  // namespace isobit::cpu::IB_ISA
