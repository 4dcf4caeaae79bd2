// The dialect's spellings in OpenCL C 1.2.

#pragma OPENCL FP_CONTRACT OFF

typedef uchar b8;
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;

// The Oclgrind test sets this: that simulator does not know an intrinsic which inlining leaves behind.
#ifdef IB_NO_INLINE
#define IB_FN static
#else
#define IB_FN static inline __attribute__((always_inline))
#endif
#define IB_COLD_FN static
#define IB_TABLE __constant
#define IB_UNROLL _Pragma("unroll")
#define IB_NO_UNROLL _Pragma("unroll 1")

#define IB_KERNEL __kernel __attribute__((reqd_work_group_size(IB_GROUP, 1, 1))) void
#define IB_BEGIN()
#define IB_GLOBAL __global
#define IB_AS_WANTED(pointer) (pointer)
#define IB_RESTRICT restrict
#define IB_LOCAL __local
#define IB_SHARED __local
#define IB_LARGE_SHARED(name, bytes) __local uint4 name[((bytes) + 15) / 16]
#define IB_THREAD ((i32)get_local_id(0))
#define IB_GROUP_X ((i64)get_group_id(0))
#define IB_GROUP_Y ((i64)get_group_id(1))
#define IB_GROUPS_X ((i64)get_num_groups(0))
#define IB_GROUPS_Y ((i64)get_num_groups(1))
#if IB_GROUP == 1
#define IB_BARRIER_FOR(memory) (void)0
#elif defined(POCL_DEVICE_ADDRESS_BITS)
// PoCL 3 sends all threads the same way at a branch that directly follows a barrier, so something must stand between.
#define IB_BARRIER_FOR(memory) \
  do {                         \
    barrier(memory);           \
    __asm__ volatile("");      \
  } while (0)
#else
#define IB_BARRIER_FOR(memory) barrier(memory)
#endif
#define IB_BARRIER() IB_BARRIER_FOR(CLK_LOCAL_MEM_FENCE)
#define IB_GLOBAL_BARRIER() IB_BARRIER_FOR(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// Only for NVIDIA's driver.
#define IB_PTX __asm__ volatile
#define IB_LOCAL_ADDRESS(pointer) ((u32)(size_t)(pointer))
// Only for the two drivers that the host knows to have it. OpenCL's own mem_fence need not reach beyond the group.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define IB_DEVICE_FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#else
#define IB_DEVICE_FENCE() __asm__ volatile("membar.gl;" ::: "memory")
#endif
// For a condition that is the same throughout the group, and under which the rest of the kernel has no effect. PoCL 3
// may never finish compiling barriers that not every group reaches.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define IB_MAY_LEAVE_IF(condition) (void)0
#else
#define IB_MAY_LEAVE_IF(condition) \
  if (condition) return
#endif

// Atomic updates of an i32 or an i64. Each gives the old value.
#define IB_FETCH_OR_32(at, x) atomic_or(at, x)
#define IB_FETCH_ADD_32(at, x) atomic_add(at, x)
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#define IB_FETCH_ADD_64(at, x) atom_add(at, x)
#define IB_FETCH_MAX_32(at, x) atomic_max(at, x)
// These two are for a u64. A peek may see a value that another thread has just replaced, which Oclgrind calls a race.
#define IB_EXCHANGE_IF_64(at, expected, x) atom_cmpxchg(at, (u64)(expected), x)
#ifdef IB_NO_INLINE
#define IB_PEEK_64(space, at) atom_add(at, (u64)0)
#else
#define IB_PEEK_64(space, at) (*(volatile space u64*)(at))
#endif

// N neighbouring values that move in one instruction.
#define IB_PACK(type, n) IB_PACK_##type(n)
#define IB_PACK_b8(n) uchar##n
#define IB_PACK_i8(n) char##n
#define IB_PACK_i16(n) short##n
#define IB_PACK_i32(n) int##n
#define IB_PACK_i64(n) long##n
#define IB_PACK_u8(n) uchar##n
#define IB_PACK_u16(n) ushort##n
#define IB_PACK_u32(n) uint##n
#define IB_PACK_u64(n) ulong##n
#define IB_PACK_f16(n) ushort##n
#define IB_PACK_bf16(n) ushort##n
#define IB_PACK_f32(n) float##n
#define IB_PACK_f64(n) double##n
#define IB_LANE(pack, k) (pack).s##k

IB_FN u32 ib_bits_f32(f32 x) { return as_uint(x); }
IB_FN f32 ib_from_bits_f32(u32 x) { return as_float(x); }
IB_FN i32 ib_leading_zeros(u64 nonzero) { return (i32)clz(nonzero); }
IB_FN u32 ib_count_ones(u32 x) { return popcount(x); }
IB_FN u64 ib_multiply_high(u64 a, u64 b) { return mul_hi(a, b); }

IB_FN f32 ib_fma_f32(f32 a, f32 b, f32 c) { return fma(a, b, c); }
IB_FN f32 ib_sqrt_f32(f32 x) { return sqrt(x); }
IB_FN f32 ib_abs_f32(f32 x) { return fabs(x); }
IB_FN f32 ib_floor_f32(f32 x) { return floor(x); }
IB_FN f32 ib_ceil_f32(f32 x) { return ceil(x); }
IB_FN f32 ib_round_f32(f32 x) { return rint(x); }

// The host defines IB_HAS_F64.
#if IB_HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;

IB_FN u64 ib_bits_f64(f64 x) { return as_ulong(x); }
IB_FN f64 ib_from_bits_f64(u64 x) { return as_double(x); }

// Very slow where many threads meet at one address.
#define IB_FETCH_ADD_F64(at, x) ib_fetch_add_f64((__global u64*)(at), x)
#ifdef cl_khr_int64_base_atomics
IB_FN f64 ib_fetch_add_f64(__global u64* at, f64 x) {
  for (u64 expected = 0;;) {
    const u64 found = atom_cmpxchg(at, expected, as_ulong(as_double(expected) + x));
    if (found == expected) return as_double(found);
    expected = found;
  }
}
#endif

IB_FN f64 ib_fma_f64(f64 a, f64 b, f64 c) { return fma(a, b, c); }
IB_FN f64 ib_sqrt_f64(f64 x) { return sqrt(x); }
IB_FN f64 ib_abs_f64(f64 x) { return fabs(x); }
IB_FN f64 ib_floor_f64(f64 x) { return floor(x); }
IB_FN f64 ib_ceil_f64(f64 x) { return ceil(x); }
IB_FN f64 ib_round_f64(f64 x) { return rint(x); }
#endif
