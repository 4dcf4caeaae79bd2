#include "runtime/cpu/map_loop.hpp"
#include "runtime/cpu/vectors.hpp"

namespace isobit::cpu::IB_ISA {

extern const GatherLoops gather_loops;

namespace {

template <DType From, class Stored>
consteval void add_casts_from(MapLoops& loops) {
  MapLoop* row = loops.cast[static_cast<int>(From)];
#define IB_CAST(source, type, dtype) row[static_cast<int>(DType::dtype)] = Loop<ib_from_##source##_##type>::run<Stored>;
  if constexpr (cast_source(From) == DType::i32) {
    IB_FOR_stored(IB_CAST, i32);
  } else if constexpr (cast_source(From) == DType::i64) {
    IB_FOR_stored(IB_CAST, i64);
  } else if constexpr (cast_source(From) == DType::u64) {
    IB_FOR_stored(IB_CAST, u64);
  } else if constexpr (cast_source(From) == DType::f32) {
    IB_FOR_stored(IB_CAST, f32);
  } else {
    IB_FOR_stored(IB_CAST, f64);
  }
}

/// Unlike other loops it may work in place, where it need only read.
template <class T, T (*Canonical)(T)>
void make_canonical(void* out, const void* a, const void* b, const void* c, int count) {
  if (out != a) return Loop<Canonical>::run(out, a, b, c, count);
  auto* values = static_cast<T*>(out);
  constexpr int lanes = lanes_of<T>;
  Vector_u64 unordered{};
  int checked = 0;
  for (; checked + 4 * lanes <= count; checked += 4 * lanes) {
    VectorOf<T> x[4];
    IB_UNROLL
    for (int k = 0; k < 4; ++k) x[k] = load_vector<VectorOf<T>>(values + checked + k * lanes);
    // Infinities of both signs raise a false alarm, which costs only time.
    const VectorOf<T> sum = (x[0] + x[1]) + (x[2] + x[3]);
    unordered |= Vector_u64(sum != sum);  // NOLINT(misc-redundant-expression)
  }
  for (int i = any_lane(unordered) ? 0 : checked; i < count; ++i) values[i] = Canonical(values[i]);
}

template <class T>
void replace_nan(void* __restrict out, const void* /*a*/, const void* b, const void* c, int count) {
  for (int i = 0; i < count; ++i) {
    const T other = static_cast<const T*>(b)[i];
    const T x = static_cast<const T*>(c)[i];
    static_cast<T*>(out)[i] = __builtin_isnan(x) ? other : x;
  }
}

#if defined(__F16C__)
// The processor's own casts. Widening may change a NaN's bits, which a program never shows.
void widen_f16(void* out, const void* a, const void* /*b*/, const void* /*c*/, int count) {
  auto* wide = static_cast<f32*>(out);
  const auto* narrow = static_cast<const f16*>(a);
  int i = 0;
#if defined(__AVX512F__)
  for (; i + 16 <= count; i += 16) {
    _mm512_storeu_ps(wide + i,
                     _mm512_maskz_cvtph_ps(0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(narrow + i))));
  }
#endif
  for (; i + 8 <= count; i += 8) {
    _mm256_storeu_ps(wide + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(narrow + i))));
  }
  for (; i < count; ++i) wide[i] = ib_from_f16_f32(narrow[i]);
}

void narrow_to_f16(void* out, const void* a, const void* /*b*/, const void* /*c*/, int count) {
  auto* narrow = static_cast<f16*>(out);
  const auto* wide = static_cast<const f32*>(a);
  int i = 0;
#if defined(__AVX512F__)
  for (; i + 16 <= count; i += 16) {
    const __m512 x = _mm512_loadu_ps(wide + i);
    const __m512 canonical =
        _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), x, _mm512_set1_ps(ib_nan_f32()));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(narrow + i),
                        _mm512_maskz_cvtps_ph(0xffff, canonical, _MM_FROUND_TO_NEAREST_INT));
  }
#endif
  for (; i + 8 <= count; i += 8) {
    const __m256 x = _mm256_loadu_ps(wide + i);
    const __m256 canonical = _mm256_blendv_ps(x, _mm256_set1_ps(ib_nan_f32()), _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(narrow + i), _mm256_cvtps_ph(canonical, _MM_FROUND_TO_NEAREST_INT));
  }
  for (; i < count; ++i) narrow[i] = ib_from_f32_f16(wide[i]);
}
#endif

consteval MapLoops make_loops() {
  MapLoops loops{};
#define IB_LOOP(name, type, dtype) \
  loops.op[static_cast<int>(Op::name)][static_cast<int>(DType::dtype)] = Loop<ib_##name##_##type>::run;
#define IB_OP(name, arity, domain, ...) IB_FOR_##domain(IB_LOOP, name)
#define IB_REFER(name, type, dtype) \
  loops.op[static_cast<int>(Op::name)][static_cast<int>(DType::dtype)] = separate_loop<Op::name, type>;
#define IB_MATH_OP(name, arity, domain, ...) IB_FOR_##domain(IB_REFER, name)
#define IB_GENERATOR_OP IB_MATH_OP
#include "ir/ops.def"
#define IB_PATCH_DIVISION(name, type, dtype)                             \
  loops.op[static_cast<int>(Op::name)][static_cast<int>(DType::dtype)] = \
      PatchedLoop<ib_##name##_common_##type, ib_fmod_is_common_##type, ib_##name##_##type>::run;
  IB_FOR_floats(IB_PATCH_DIVISION, remainder);
  IB_FOR_floats(IB_PATCH_DIVISION, floor_divide);
#define IB_CASTS(unused, type, dtype) add_casts_from<DType::dtype, type>(loops);
  IB_FOR_all(IB_CASTS, );
#define IB_WIDEN(unused, type, dtype) \
  loops.cast[static_cast<int>(DType::dtype)][static_cast<int>(DType::f32)] = Loop<ib_from_##type##_f32>::run;
  IB_FOR_halves(IB_WIDEN, );
  IB_FOR_halves(IB_LOOP, where);
#define IB_CANONICAL(unused, type, dtype) \
  loops.op[static_cast<int>(Op::canonical)][static_cast<int>(DType::dtype)] = make_canonical<type, ib_canonical_##type>;
  IB_FOR_floats(IB_CANONICAL, );
#if defined(__F16C__)
  loops.cast[static_cast<int>(DType::f16)][static_cast<int>(DType::f32)] = widen_f16;
  loops.cast[static_cast<int>(DType::f32)][static_cast<int>(DType::f16)] = narrow_to_f16;
#endif
  loops.replace_nan[0] = replace_nan<f32>;
  loops.replace_nan[1] = replace_nan<f64>;
  loops.gather = &gather_loops;
  return loops;
}

}  // namespace

constinit const MapLoops map_loops = make_loops();

}  // namespace isobit::cpu::IB_ISA
