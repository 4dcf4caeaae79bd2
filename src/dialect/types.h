// Facts about each type. The dialect has no templates: a generic file is included once per type, with IB_T naming it.

#define IB_PASTE_NOW(a, b) a##b
#define IB_PASTE(a, b) IB_PASTE_NOW(a, b)

// IB_OF(ib_add_, f32) is ib_add_f32, and IB(ib_add_) is that for IB_T.
#define IB_OF(prefix, type) IB_PASTE(prefix, type)
#define IB(prefix) IB_PASTE(prefix, IB_T)

// a - b in IB_T. Recent x86 cores have multiply-add units beside their adders, which a sum would leave idle.
#if defined(__FMA__) && !defined(__OPENCL_VERSION__)
#define IB_SPARE_SUBTRACT(a, b) IB(ib_fma_)(b, -1, a)
#else
#define IB_SPARE_SUBTRACT(a, b) ((a) - (b))
#endif

// The half types are held as their bits.
typedef u16 f16;
typedef u16 bf16;

#define IB_WIDTH_b8 8
#define IB_WIDTH_i8 8
#define IB_WIDTH_i16 16
#define IB_WIDTH_i32 32
#define IB_WIDTH_i64 64
#define IB_WIDTH_u8 8
#define IB_WIDTH_u16 16
#define IB_WIDTH_u32 32
#define IB_WIDTH_u64 64
#define IB_WIDTH_f16 16
#define IB_WIDTH_bf16 16
#define IB_WIDTH_f32 32
#define IB_WIDTH_f64 64

#define IB_SIGNED_i8 1
#define IB_SIGNED_i16 1
#define IB_SIGNED_i32 1
#define IB_SIGNED_i64 1
#define IB_SIGNED_u8 0
#define IB_SIGNED_u16 0
#define IB_SIGNED_u32 0
#define IB_SIGNED_u64 0

// The unsigned type of the same width.
#define IB_BITS_OF(type) IB_PASTE(u, IB_OF(IB_WIDTH_, type))

// Significant bits, the hidden one included.
#define IB_PRECISION_f32 24
#define IB_PRECISION_f64 53

// The smallest subnormal is two to this power.
#define IB_LOWEST_EXPONENT_f32 (-149)
#define IB_LOWEST_EXPONENT_f64 (-1074)

#define IB_SIGN_BIT_f32 0x80000000U
#define IB_SIGN_BIT_f64 0x8000000000000000UL
#define IB_INFINITY_BITS_f32 0x7f800000U
#define IB_INFINITY_BITS_f64 0x7ff0000000000000UL

// The only NaN that a computation gives.
#define IB_NAN_BITS_f32 0x7fc00000U
#define IB_NAN_BITS_f64 0x7ff8000000000000UL

// So another NaN can mark the outputs that the certified path leaves to the integer path.
#define IB_UNSURE_BITS_f32 0xffc00001U
#define IB_UNSURE_BITS_f64 0xfff8000000000001UL
