#include "runtime/cpu/map_loop.hpp"

namespace isobit::cpu::IB_ISA {

#include "dialect/math/all.h"

namespace {

template <Op Operation, class T, auto Function>
struct MathLoop : Loop<Function> {};

#define IB_PATCH(name, type, dtype)                   \
  template <>                                         \
  struct MathLoop<Op::name, type, ib_##name##_##type> \
      : PatchedLoop<ib_##name##_common_##type, ib_##name##_is_common_##type, ib_##name##_rare_##type> {};
// clang-format off
IB_FOR_floats(IB_PATCH, sin)
IB_FOR_floats(IB_PATCH, cos)
IB_FOR_floats(IB_PATCH, tan)
// clang-format on

}  // namespace

#define IB_DEFINE_LOOP(name, type, dtype) \
  IB_SEPARATE_LOOP(name, type) { MathLoop<Op::name, type, ib_##name##_##type>::run(out, a, b, c, count); }
#define IB_OP(...)
#define IB_MATH_OP(name, arity, domain, ...) IB_FOR_##domain(IB_DEFINE_LOOP, name)
#include "ir/ops.def"

}  // namespace isobit::cpu::IB_ISA
