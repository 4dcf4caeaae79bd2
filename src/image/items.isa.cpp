#include "runtime/cpu/item_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "image/kernels/arguments.h"
#include "image/kernels/pixels.h"
#include "image/kernels/directions.h"
#include "image/kernels/unwrap_cube.h"
#include "image/kernels/unwrap_ball.h"
#include "image/kernels/sample_map.h"
#include "image/kernels/resize_weights.h"
#include "image/kernels/brightest_on_ray.h"
#define IB_T u8
#include "image/kernels/blend.h"
#include "image/kernels/unwrap_cube.h"
#include "image/kernels/unwrap_ball.h"
#include "image/kernels/sample_map.h"
#undef IB_T
#define IB_T u16
#include "image/kernels/blend.h"
#include "image/kernels/unwrap_cube.h"
#include "image/kernels/unwrap_ball.h"
#include "image/kernels/sample_map.h"
#undef IB_T
#define IB_T f32
#include "image/kernels/blend.h"
#include "image/kernels/unwrap_cube.h"
#include "image/kernels/unwrap_ball.h"
#include "image/kernels/sample_map.h"
#include "image/kernels/resize_weights.h"
#include "image/kernels/brightest_on_ray.h"
#undef IB_T
// clang-format on

#define IB_FOR_shades(X, argument) X(argument, f32, f32)
#define IB_FOR_samples(X, argument) X(argument, u8, u8) X(argument, u16, u16) X(argument, f32, f32)
IB_ITEM_LOOPS(unwrap_cube, samples);
IB_ITEM_LOOPS(unwrap_ball, samples);
IB_ITEM_LOOPS(sample_map, samples);
IB_ITEM_LOOPS(resize_weights, shades);
IB_ITEM_LOOPS(brightest_on_ray, shades);

}  // namespace isobit::cpu::IB_ISA
