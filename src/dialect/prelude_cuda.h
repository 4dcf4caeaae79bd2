// The dialect's spellings in CUDA.

typedef unsigned char b8;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define IB_FN static __device__ __forceinline__
#define IB_COLD_FN static __device__ __noinline__
#define IB_TABLE static __device__ const
#define IB_UNROLL _Pragma("unroll")
#define IB_NO_UNROLL _Pragma("unroll 1")

// Told how few groups need be resident, the compiler spends registers on loads in flight rather than on occupancy.
#define IB_KERNEL extern "C" __global__ __launch_bounds__(IB_GROUP, IB_RESIDENT) void
// From sm_90 the driver starts a kernel while the one before it drains, so each must wait before it touches memory.
#if __CUDA_ARCH__ >= 900
#define IB_BEGIN() asm volatile("griddepcontrol.wait;" ::: "memory")
#else
#define IB_BEGIN()
#endif
#define IB_GLOBAL
// With __restrict__, loads go through the read-only path, and the compiler may move those ahead of IB_BEGIN.
#define IB_RESTRICT
#define IB_LOCAL
#define IB_SHARED __shared__
// Bytes that may pass 48 KiB, since the launch asks for them.
#define IB_LARGE_SHARED(name, bytes) extern __shared__ __align__(1024) u8 name[]
#define IB_THREAD ((i32)threadIdx.x)
#define IB_GROUP_X ((i64)blockIdx.x)
#define IB_GROUP_Y ((i64)blockIdx.y)
#define IB_GROUPS_X ((i64)gridDim.x)
#define IB_GROUPS_Y ((i64)gridDim.y)
#define IB_BARRIER() __syncthreads()
#define IB_GLOBAL_BARRIER() __syncthreads()
#define IB_PTX asm volatile
#define IB_LOCAL_ADDRESS(pointer) ((u32)__cvta_generic_to_shared(pointer))
#define IB_DEVICE_FENCE() __threadfence()
// For a condition that is the same throughout the group, and under which the rest of the kernel has no effect.
#define IB_MAY_LEAVE_IF(condition) \
  if (condition) return

// A void pointer as whatever pointer a parameter asks for, as in C.
struct IbAnyPointer {
  void* memory;
  template <class T>
  __device__ operator T*() const {
    return (T*)memory;
  }
};
#define IB_AS_WANTED(pointer) (IbAnyPointer{pointer})

// The threads that can swap values without local memory. All of them must call a shuffle.
#define IB_SHUFFLE_WIDTH 32
#define IB_WHOLE_WARP (0xffffffffU >> (IB_GROUP > 0 && IB_GROUP < 32 ? 32 - IB_GROUP : 0))
enum class IbPartner { above, below, across };
template <IbPartner Partner, class T>
IB_FN T ib_shuffle(T value, i32 distance) {
  constexpr int count = (sizeof(T) + 3) / 4;
  u32 words[count] = {};
  memcpy(words, &value, sizeof value);
  // A range-based loop would leave the words in memory.
  IB_UNROLL
  for (int k = 0; k < count; ++k) {
    words[k] = Partner == IbPartner::below   ? __shfl_up_sync(IB_WHOLE_WARP, words[k], distance)
               : Partner == IbPartner::above ? __shfl_down_sync(IB_WHOLE_WARP, words[k], distance)
                                             : __shfl_xor_sync(IB_WHOLE_WARP, words[k], distance);
  }
  memcpy(&value, words, sizeof value);
  return value;
}
#define ib_shuffle_up ib_shuffle<IbPartner::below>
#define ib_shuffle_down ib_shuffle<IbPartner::above>
#define ib_shuffle_xor ib_shuffle<IbPartner::across>
IB_FN bool ib_any_in_warp(bool holds) { return __any_sync(IB_WHOLE_WARP, holds) != 0; }
// It is a barrier too.
IB_FN bool ib_any_in_group(bool holds) { return __syncthreads_or(holds) != 0; }

// Atomic updates of an i32, an i64 or an f64. Each gives the old value.
#define IB_FETCH_OR_32(at, x) atomicOr(at, x)
#define IB_FETCH_ADD_32(at, x) atomicAdd(at, x)
#define IB_FETCH_ADD_64(at, x) ((i64)atomicAdd((u64*)(at), (u64)(x)))
#define IB_FETCH_ADD_F64(at, x) atomicAdd(at, x)
#define IB_FETCH_MAX_32(at, x) atomicMax(at, x)
// These two are for a u64. A peek may see a value that another thread has just replaced.
#define IB_EXCHANGE_IF_64(at, expected, x) atomicCAS(at, (u64)(expected), x)
#define IB_PEEK_64(space, at) (*(volatile u64*)(at))

// N neighbouring values that move in one instruction.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) IbPack {
  T lane[N];
};
#define IB_PACK(type, n) IbPack<type, n>
#define IB_LANE(pack, k) (pack).lane[0x##k]

IB_FN u32 ib_bits_f32(f32 x) { return __float_as_uint(x); }
IB_FN u64 ib_bits_f64(f64 x) { return (u64)__double_as_longlong(x); }
IB_FN f32 ib_from_bits_f32(u32 x) { return __uint_as_float(x); }
IB_FN f64 ib_from_bits_f64(u64 x) { return __longlong_as_double((i64)x); }
IB_FN i32 ib_leading_zeros(u64 nonzero) { return __clzll((i64)nonzero); }
IB_FN u32 ib_count_ones(u32 x) { return __popc(x); }
IB_FN u64 ib_multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }

IB_FN f32 ib_fma_f32(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
IB_FN f32 ib_sqrt_f32(f32 x) { return sqrtf(x); }
IB_FN f32 ib_abs_f32(f32 x) { return fabsf(x); }
IB_FN f32 ib_floor_f32(f32 x) { return floorf(x); }
IB_FN f32 ib_ceil_f32(f32 x) { return ceilf(x); }
IB_FN f32 ib_round_f32(f32 x) { return rintf(x); }

// The steps of sqrtf without its branch, for 0 and for finite values from 2^-100 on.
#define IB_HAS_MODERATE_SQRT
IB_FN f32 ib_moderate_sqrt_f32(f32 x) {
  f32 inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(fmaxf(x, 0x1p-100f)));
  const f32 root = x * inverse;
  return fmaf(fmaf(-root, root, x), 0.5f * inverse, root);
}

// Single instructions that differ from the dialect's own functions in the bits of a NaN alone.
#define IB_HAS_NATIVE_F16
IB_FN f32 ib_native_from_f16(u16 x) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}
// Narrowing gives 0x7fff for any NaN.
IB_FN i16 ib_native_to_f16(f32 x) {
  i16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}
#if __CUDA_ARCH__ >= 800
#define IB_HAS_NATIVE_BF16
IB_FN i16 ib_native_to_bf16(f32 x) {
  u32 narrow;
  // The cast of a pair is the faster instruction.
  asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(narrow) : "f"(x));
  return (i16)((i32)narrow >> 16);
}
#define IB_HAS_NATIVE_EXTREMES
IB_FN f32 ib_native_maximum_f32(f32 a, f32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
IB_FN f32 ib_native_minimum_f32(f32 a, f32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif

IB_FN f64 ib_fma_f64(f64 a, f64 b, f64 c) { return fma(a, b, c); }
IB_FN f64 ib_sqrt_f64(f64 x) { return sqrt(x); }
IB_FN f64 ib_abs_f64(f64 x) { return fabs(x); }
IB_FN f64 ib_floor_f64(f64 x) { return floor(x); }
IB_FN f64 ib_ceil_f64(f64 x) { return ceil(x); }
IB_FN f64 ib_round_f64(f64 x) { return rint(x); }
