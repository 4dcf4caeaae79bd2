#include "runtime/cpu/item_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "ops/sort/kernels/sort_key.h"
#include "ops/sort/kernels/order_ties.h"
#include "ops/sort/kernels/search_sorted.h"
#define IB_T u8
#include "ops/sort/kernels/order_ties.h"
#undef IB_T
#define IB_T i32
#include "ops/sort/kernels/search_sorted.h"
#undef IB_T
#define IB_T i64
#include "ops/sort/kernels/search_sorted.h"
#undef IB_T
#define IB_T u64
#include "ops/sort/kernels/search_sorted.h"
#undef IB_T
#define IB_T f32
#include "ops/sort/kernels/search_sorted.h"
#undef IB_T
#define IB_T f64
#include "ops/sort/kernels/search_sorted.h"
#undef IB_T
// clang-format on

IB_ITEM_LOOPS(order_ties, bytes);
#define IB_FOR_sought(X, argument) \
  X(argument, i32, i32) X(argument, i64, i64) X(argument, u64, u64) IB_FOR_floats(X, argument)
IB_ITEM_LOOPS(search_sorted, sought);

}  // namespace isobit::cpu::IB_ISA
