// Does an element of `weights @ values` again, as matmul would if k ran from the row's origin to its end. An item is an
// element, and is left alone if that end is 0.
// Needs: dialect/elements.h ops/matmul/kernels/arguments.h ops/matmul/kernels/tensor_rule.h

#ifndef IB_T
typedef struct {
  i64 keys;
  i64 width;
  // How many rows share each matrix of values.
  i64 rows;
  // An IbTensorRule, unless `steps` is 1.
  i64 steps;
  i64 bits;
  i64 lowest;
  i64 least_exponent;
} IbRegroupArgs;

#define IB_TOTAL_f16 f32
#define IB_TOTAL_bf16 f32
#define IB_TOTAL_f32 f32
#define IB_TOTAL_f64 f64
#define IB_TERM_f16 ib_from_f16_f32
#define IB_TERM_bf16 ib_from_bf16_f32
#define IB_TERM_f32
#define IB_TERM_f64
#define IB_TOTAL IB(IB_TOTAL_)
#define IB_TERM IB(IB_TERM_)
#define IB_LONGEST_BLOCK 16
#else
IB_FN f32 IB(ib_regroup_block_)(IB_GLOBAL const IB_T* row, IB_GLOBAL const IB_T* column, i64 count, f32 total,
                                IbRegroupArgs args) {
  const IbTensorRule rule = {(i32)args.steps, (i32)args.bits, (i32)args.lowest, (i32)args.least_exponent};
  f32 a[IB_LONGEST_BLOCK];
  f32 b[IB_LONGEST_BLOCK];
  for (i32 k = 0; k < IB_LONGEST_BLOCK; ++k) {
    a[k] = k < count ? (f32)IB_TERM(row[k]) : 0;
    b[k] = k < count ? (f32)IB_TERM(column[k * args.width]) : 0;
  }
  i32 largest = ib_rule_exponent(total, -126);
  for (i32 k = 0; k < IB_LONGEST_BLOCK; ++k) {
    const i32 exponent = ib_rule_exponent(a[k], rule.least_exponent) + ib_rule_exponent(b[k], rule.least_exponent);
    largest = exponent > largest ? exponent : largest;
  }
  if (ib_is_plain_block(largest) == 0) return ib_rule_block(rule, a, b, total);
  const f32 scale = ib_units_per_one(rule, largest);
  u32 sum = 0;
  for (i32 k = 0; k < IB_LONGEST_BLOCK; ++k) sum += (u32)(i32)(a[k] * b[k] * scale);
  return ib_plain_block_total(rule, (i32)sum, total, scale);
}

IB_FN IB_TOTAL IB(ib_regroup_piece_)(IB_GLOBAL const IB_T* row, IB_GLOBAL const IB_T* column, i64 count,
                                     IbRegroupArgs args) {
  IB_TOTAL total = 0;
  if (sizeof(IB_T) == 2 && args.steps > 1) {
    for (i64 k = 0; k < count; k += args.steps) {
      const i64 terms = count - k < args.steps ? count - k : args.steps;
      total = IB(ib_regroup_block_)(row + k, column + k * args.width, terms, (f32)total, args);
    }
    return total;
  }
  for (i64 k = 0; k < count; ++k)
    total = IB_OF(ib_fma_, IB_TOTAL)(IB_TERM(row[k]), IB_TERM(column[k * args.width]), total);
  return total;
}

IB_FN void IB(ib_regroup_)(i64 item, IB_GLOBAL IB_TOTAL* out, IB_GLOBAL const IB_T* weights,
                           IB_GLOBAL const IB_T* values, IB_GLOBAL const i64* origins, IB_GLOBAL const i64* ends,
                           IbRegroupArgs args) {
  const i64 row = ib_quotient(item, args.width);
  const i64 end = ends[row];
  if (end == 0) return;
  IB_GLOBAL const IB_T* column = values + ((ib_quotient(row, args.rows) * args.keys - row) * args.width + item);
  IB_TOTAL total = 0;
  for (i64 first = origins[row]; first < end;) {
    IB_TOTAL sum = 0;
    for (i32 piece = 0; piece < IB_PIECES_IN_SUM && first < end; ++piece, first += IB_PIECE_STEPS) {
      const i64 count = end - first < IB_PIECE_STEPS ? end - first : IB_PIECE_STEPS;
      sum += IB(ib_regroup_piece_)(weights + row * args.keys + first, column + first * args.width, count, args);
    }
    total += sum;
  }
  out[item] = IB_OF(ib_canonical_, IB_TOTAL)(total);
}
#endif
