#include "cpu/loops/dialect.hpp"

namespace isobit::cpu::IB_ISA {
namespace {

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

template <DType From, class Stored>
consteval void add_casts_from(MapLoops& loops) {
  MapLoop* row = loops.cast[static_cast<int>(From)];
#define IB_CAST(source, type, dtype) row[static_cast<int>(DType::dtype)] = Loop<ib_from_##source##_##type>::run<Stored>;
  if constexpr (cast_source(From) == DType::i32) {
    IB_FOR_all(IB_CAST, i32);
  } else if constexpr (cast_source(From) == DType::i64) {
    IB_FOR_all(IB_CAST, i64);
  } else if constexpr (cast_source(From) == DType::u64) {
    IB_FOR_all(IB_CAST, u64);
  } else if constexpr (cast_source(From) == DType::f32) {
    IB_FOR_all(IB_CAST, f32);
  } else {
    IB_FOR_all(IB_CAST, f64);
  }
}

consteval MapLoops make_loops() {
  MapLoops loops{};
#define IB_LOOP(name, type, dtype) \
  loops.op[static_cast<int>(Op::name)][static_cast<int>(DType::dtype)] = Loop<ib_##name##_##type>::run;
#define IB_OP(name, arity, domain, ...) IB_FOR_##domain(IB_LOOP, name)
#include "ir/ops.def"
#define IB_CASTS(unused, type, dtype) add_casts_from<DType::dtype, type>(loops);
  IB_FOR_all(IB_CASTS, );
  return loops;
}

}  // namespace

extern const MapLoops map_loops;
constinit const MapLoops map_loops = make_loops();

}  // namespace isobit::cpu::IB_ISA
