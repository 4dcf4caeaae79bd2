// For C++: the part of items/all.h that works on images.
// clang-format off

#include "dialect/image/arguments.h"
#include "dialect/image/pixels.h"
#include "dialect/image/directions.h"

#define IB_T u8
#include "dialect/image/blend.h"
#include "dialect/items/unwrap_cube.h"
#include "dialect/items/unwrap_ball.h"
#include "dialect/items/sample_map.h"
#undef IB_T

#define IB_T u16
#include "dialect/image/blend.h"
#include "dialect/items/unwrap_cube.h"
#include "dialect/items/unwrap_ball.h"
#include "dialect/items/sample_map.h"
#undef IB_T

#define IB_T f32
#include "dialect/image/blend.h"
#include "dialect/items/unwrap_cube.h"
#include "dialect/items/unwrap_ball.h"
#include "dialect/items/sample_map.h"
#include "dialect/items/resize_weights.h"
#include "dialect/items/brightest_on_ray.h"
#undef IB_T
