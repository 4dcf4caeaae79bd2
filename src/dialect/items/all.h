// For C++: every item kernel on each of its types. Include it inside a namespace, after dialect/all_types.h.
// clang-format off

#define IB_T u8
#include "dialect/items/elements.h"
#include "dialect/items/copy_region.h"
#include "dialect/items/gather.h"
#include "dialect/items/put_last.h"
#include "dialect/items/sort_runs.h"
#include "dialect/items/merge_runs.h"
#include "dialect/items/yuv.h"
#include "dialect/items/yuv_to_rgb.h"
#include "dialect/items/rgb_to_yuv.h"
#undef IB_T

#define IB_T u64
#include "dialect/items/multiply_runs.h"
#undef IB_T

#define IB_T f32
#include "dialect/items/multiply_runs.h"
#undef IB_T

#define IB_T f64
#include "dialect/items/multiply_runs.h"
#undef IB_T

#include "dialect/items/pictures.h"
