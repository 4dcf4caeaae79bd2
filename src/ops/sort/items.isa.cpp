#include "runtime/cpu/item_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "ops/sort/kernels/sort_key.h"
#include "ops/sort/kernels/order_ties.h"
#include "ops/sort/kernels/search_sorted.h"
#define IB_T u8
#include "ops/sort/kernels/order_ties.h"
#include "ops/sort/kernels/search_sorted.h"
#undef IB_T
// clang-format on

IB_ITEM_LOOPS(order_ties, bytes);
IB_ITEM_LOOPS(search_sorted, bytes);

}  // namespace isobit::cpu::IB_ISA
