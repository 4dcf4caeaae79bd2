// For C++: the scalar operations of every type. Include it inside a namespace. GPU kernels get only the types they use.
// clang-format off

#include "dialect/prelude_cpp.h"
#include "dialect/types.h"
#include "dialect/reducer_kinds.h"

#define IB_T b8
#include "dialect/common_ops.h"
#include "dialect/boolean_ops.h"
#undef IB_T

#define IB_T i8
#include "dialect/common_ops.h"
#include "dialect/integer_ops.h"
#undef IB_T

#define IB_T i16
#include "dialect/common_ops.h"
#include "dialect/integer_ops.h"
#undef IB_T

#define IB_T i32
#include "dialect/common_ops.h"
#include "dialect/integer_ops.h"
#undef IB_T

#define IB_T i64
#include "dialect/common_ops.h"
#include "dialect/integer_ops.h"
#undef IB_T

#define IB_T u8
#include "dialect/common_ops.h"
#include "dialect/integer_ops.h"
#undef IB_T

#define IB_T u16
#include "dialect/common_ops.h"
#include "dialect/integer_ops.h"
#undef IB_T

#define IB_T u32
#include "dialect/common_ops.h"
#include "dialect/integer_ops.h"
#undef IB_T

#define IB_T u64
#include "dialect/common_ops.h"
#include "dialect/integer_ops.h"
#undef IB_T

#define IB_T f32
#include "dialect/common_ops.h"
#include "dialect/float_ops.h"
#include "dialect/ball.h"
#undef IB_T

#define IB_T f64
#include "dialect/common_ops.h"
#include "dialect/float_ops.h"
#include "dialect/ball.h"
#undef IB_T

#include "dialect/half_ops.h"
