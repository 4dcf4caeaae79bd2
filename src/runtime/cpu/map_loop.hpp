#pragma once

#include "runtime/cpu/dialect.hpp"

namespace isobit::cpu::IB_ISA {

/// `run` is a `MapLoop` that applies a dialect function to each element.
template <auto Function>
struct Loop;

template <class R, class A, R (*Function)(A)>
struct Loop<Function> {
  /// `Stored` is the type in memory, which a cast may widen to `A`.
  template <class Stored = A>
  static void run(void* __restrict out, const void* a, const void* /*b*/, const void* /*c*/, int count) {
    for (int i = 0; i < count; ++i) static_cast<R*>(out)[i] = Function(static_cast<const Stored*>(a)[i]);
  }
};

template <class R, class A, class B, R (*Function)(A, B)>
struct Loop<Function> {
  static void run(void* __restrict out, const void* a, const void* b, const void* /*c*/, int count) {
    for (int i = 0; i < count; ++i) {
      static_cast<R*>(out)[i] = Function(static_cast<const A*>(a)[i], static_cast<const B*>(b)[i]);
    }
  }
};

template <class R, class A, class B, class C, R (*Function)(A, B, C)>
struct Loop<Function> {
  static void run(void* __restrict out, const void* a, const void* b, const void* c, int count) {
    for (int i = 0; i < count; ++i) {
      static_cast<R*>(out)[i] =
          Function(static_cast<const A*>(a)[i], static_cast<const B*>(b)[i], static_cast<const C*>(c)[i]);
    }
  }
};

/// A call to the rare path would keep the loop from vectorising, so the elements that need it are redone afterwards.
template <auto Common, auto IsCommon, auto Rare>
struct PatchedLoop;

template <class T, class... Second, T (*Common)(T, Second...), auto IsCommon, auto Rare>
struct PatchedLoop<Common, IsCommon, Rare> {
  static void run(void* __restrict out, const void* a, const void* b, const void* c, int count) {
    Loop<Common>::run(out, a, b, c, count);
    const auto* x = static_cast<const T*>(a);
    int common = 0;
    for (int i = 0; i < count; ++i) common += IsCommon(x[i], static_cast<const Second*>(b)[i]...);
    if (common == count) return;
    for (int i = 0; i < count; ++i) {
      if (IsCommon(x[i], static_cast<const Second*>(b)[i]...) != 0) continue;
      static_cast<T*>(out)[i] = Rare(x[i], static_cast<const Second*>(b)[i]...);
    }
  }
};

/// The loops that have a source file of their own.
template <Op Operation, class T>
void separate_loop(void* out, const void* a, const void* b, const void* c, int count);

#define IB_SEPARATE_LOOP(name, type)                                                                          \
  template <>                                                                                                 \
  void separate_loop<Op::name, type>(void* out, const void* a, const void* b, [[maybe_unused]] const void* c, \
                                     int count)

#define IB_DECLARE_LOOP(name, type, dtype) IB_SEPARATE_LOOP(name, type);
#define IB_OP(...)
#define IB_MATH_OP(name, arity, domain, ...) IB_FOR_##domain(IB_DECLARE_LOOP, name)
#define IB_GENERATOR_OP IB_MATH_OP
#include "ir/ops.def"

}  // namespace isobit::cpu::IB_ISA
