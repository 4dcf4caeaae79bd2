#include "runtime/cpu/item_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "image/kernels/arguments.h"
#include "image/kernels/resize_weights.h"
#include "image/kernels/brightest_on_ray.h"
#define IB_T f32
#include "image/kernels/resize_weights.h"
#include "image/kernels/brightest_on_ray.h"
#undef IB_T
// clang-format on

#define IB_FOR_shades(X, argument) X(argument, f32, f32)
IB_ITEM_LOOPS(resize_weights, shades);
IB_ITEM_LOOPS(brightest_on_ray, shades);

}  // namespace isobit::cpu::IB_ISA
