// Every maths function for both float types, for C++ only. Include it where IB_T is not defined, after the prelude,
// types.h and float_ops.h for both types.

#define IB_T f32
#include "all_for_type.h"
#undef IB_T

#define IB_T f64
#include "all_for_type.h"
#undef IB_T
