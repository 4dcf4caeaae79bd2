// Loops over registers, and neighbours that move together.

#define IB_FOR(index, count) \
  IB_UNROLL                  \
  for (i32 index = 0; index < (count); ++index)

// Declares a type for `count` neighbours that move in one instruction.
#define IB_NEIGHBOURS(Name, type, count)   \
  typedef union {                          \
    IB_OF(IB_PACK_OF_, count)(type) whole; \
    type value[count];                     \
  } Name
#define IB_PACK_OF_1(type) type
#define IB_PACK_OF_2(type) IB_PACK(type, 2)
#define IB_PACK_OF_4(type) IB_PACK(type, 4)
#define IB_PACK_OF_8(type) IB_PACK(type, 8)

#define IB_WIDEN(type, x) IB_OF(IB_WIDEN_, type)(x)
#ifdef IB_HAS_NATIVE_F16
#define IB_WIDEN_f16 ib_native_from_f16
#else
#define IB_WIDEN_f16 ib_from_f16_f32
#endif
#define IB_WIDEN_bf16 ib_from_bf16_f32
#define IB_WIDEN_f32
#define IB_WIDEN_f64
#define IB_WIDEN_u32
#define IB_WIDEN_u64
