// Four levels of prod's tree: an item multiplies a run of 16 elements of in[outer, :, inner], in neighbouring pairs.
//
// A product of floats carries its rounding errors in a second float. Factors near 1 round the same way more often than
// not, so plain products of a million of them drift by a percent in f32.
// Needs: dialect/elements.h

#ifndef IB_T
typedef struct {
  i64 offset;
  i64 length;
  i64 width;
  // How far each float's error lies beyond it, or 0 where there are none.
  i64 in_errors;
  i64 out_errors;
} IbMultiplyRunsArgs;
#else
#define IB_IS_FLOAT_u64 0
#define IB_IS_FLOAT_f32 1
#define IB_IS_FLOAT_f64 1

typedef struct {
  IB_T value;
  IB_T error;
} IB(IbProduct_);

// Moves as much of the error into the value as that holds.
IB_FN IB(IbProduct_) IB(ib_corrected_)(IB_T value, IB_T error) {
#if IB(IB_IS_FLOAT_)
  // A zero keeps its sign, and an error that is not finite belongs to a product that is not.
  const bool is_corrected = (value != 0) & (IB(ib_abs_)(value + error) < IB(ib_infinity_)());
  const IB_T corrected = is_corrected ? value + error : value;
  error = is_corrected ? error - (corrected - value) : 0;
  value = IB(ib_canonical_)(corrected);
#endif
  const IB(IbProduct_) product = {value, error};
  return product;
}

IB_FN void IB(ib_multiply_runs_)(i64 item, IB_GLOBAL IB_T* out, IB_GLOBAL const IB_T* in, IbMultiplyRunsArgs args) {
  const i64 runs = (args.length + 15) / 16;
  const i64 row = ib_quotient(item, args.width);
  const i64 outer = ib_quotient(row, runs);
  const i64 first = (row - outer * runs) * 16;
  const i64 start = args.offset + (outer * args.length + first) * args.width + (item - row * args.width);

  // Multiplying by 1 is exact, so an element with no partner passes up unchanged.
  IB_T factor[16];
  IB_UNROLL
  for (i32 k = 0; k < 16; ++k) factor[k] = first + k < args.length ? in[start + k * args.width] : (IB_T)1;
  IB_T error[16] = {0};
  if (IB(IB_IS_FLOAT_) && args.in_errors != 0) {
    IB_UNROLL
    for (i32 k = 0; k < 16; ++k) {
      error[k] = first + k < args.length ? in[start + args.in_errors + k * args.width] : (IB_T)0;
    }
  }
  IB_UNROLL
  for (i32 level = 0; level < 4; ++level) {
    IB_UNROLL
    for (i32 k = 0; k < 8; ++k) {
      if (k >= 8 >> level) continue;
      const IB_T a = factor[2 * k];
      const IB_T b = factor[2 * k + 1];
      factor[k] = a * b;
#if IB(IB_IS_FLOAT_)
      const IB_T own_error = IB(ib_fma_)(a, b, -factor[k]);
      error[k] = IB(ib_fma_)(a, error[2 * k + 1], IB(ib_fma_)(b, error[2 * k], own_error));
#endif
    }
  }
  const IB(IbProduct_) product = IB(ib_corrected_)(factor[0], error[0]);
  if (args.out_errors != 0) out[item + args.out_errors] = product.error;
  out[item] = product.value;
}
#endif
