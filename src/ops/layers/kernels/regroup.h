// Does elements of `weights @ values` again, as matmul would if k ran from the row's origin to its end. An item is
// `lanes` neighbours in a row, and is left alone if that end is 0.
// Needs: dialect/elements.h ops/matmul/kernels/arguments.h ops/matmul/kernels/tensor_rule.h

#ifndef IB_T
typedef struct {
  i64 keys;
  i64 width;
  // IB_MOST_LANES, or 1 if that does not divide the width.
  i64 lanes;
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
#define IB_MOST_LANES 8
#define IB_FOR_LANES(j) for (i32 j = 0; j < lanes; ++j)
#else
IB_COLD_FN f32 IB(ib_regroup_hard_block_)(IbTensorRule rule, IB_GLOBAL const IB_T* row, IB_GLOBAL const IB_T* column,
                                          i64 width, f32 total) {
  f32 a[IB_LONGEST_BLOCK];
  f32 b[IB_LONGEST_BLOCK];
  for (i32 k = 0; k < rule.steps; ++k) {
    a[k] = (f32)IB_TERM(row[k]);
    b[k] = (f32)IB_TERM(column[k * width]);
  }
  return ib_rule_block(rule, a, b, total);
}

// The rule's `steps` are those of this block.
IB_FN void IB(ib_regroup_block_)(IbTensorRule rule, IB_GLOBAL const IB_T* row, IB_GLOBAL const IB_T* columns, i64 width,
                                 i32 lanes, IB_TOTAL* totals) {
  i32 largest[IB_MOST_LANES];
  f32 scale[IB_MOST_LANES];
  u32 sum[IB_MOST_LANES];
  IB_FOR_LANES(j) largest[j] = ib_rule_exponent((f32)totals[j], -126);
  for (i32 k = 0; k < rule.steps; ++k) {
    const i32 own = ib_rule_exponent((f32)IB_TERM(row[k]), rule.least_exponent);
    IB_FOR_LANES(j) {
      const i32 exponent = own + ib_rule_exponent((f32)IB_TERM(columns[k * width + j]), rule.least_exponent);
      largest[j] = exponent > largest[j] ? exponent : largest[j];
    }
  }
  b8 all_are_plain = 1;
  IB_FOR_LANES(j) all_are_plain &= ib_is_plain_block(largest[j]);
  if (all_are_plain == 0) {
    IB_FOR_LANES(j) totals[j] = IB(ib_regroup_hard_block_)(rule, row, columns + j, width, (f32)totals[j]);
    return;
  }
  IB_FOR_LANES(j) {
    scale[j] = ib_units_per_one(rule, largest[j]);
    sum[j] = 0;
  }
  for (i32 k = 0; k < rule.steps; ++k) {
    IB_FOR_LANES(j) sum[j] += (u32)(i32)((f32)(IB_TERM(row[k]) * IB_TERM(columns[k * width + j])) * scale[j]);
  }
  IB_FOR_LANES(j) totals[j] = ib_plain_block_total(rule, (i32)sum[j], (f32)totals[j], scale[j]);
}

// Adds the totals of one piece to `sums`.
IB_FN void IB(ib_regroup_piece_)(IB_GLOBAL const IB_T* row, IB_GLOBAL const IB_T* columns, i64 count, i32 lanes,
                                 IB_TOTAL* sums, IbRegroupArgs args) {
  IB_TOTAL totals[IB_MOST_LANES];
  IB_FOR_LANES(j) totals[j] = 0;
  if (sizeof(IB_T) == 2 && args.steps > 1) {
    for (i64 k = 0; k < count; k += args.steps) {
      const IbTensorRule rule = {(i32)(count - k < args.steps ? count - k : args.steps), (i32)args.bits,
                                 (i32)args.lowest, (i32)args.least_exponent};
      IB(ib_regroup_block_)(rule, row + k, columns + k * args.width, args.width, lanes, totals);
    }
  } else {
    for (i64 k = 0; k < count; ++k) {
      IB_FOR_LANES(j) {
        totals[j] = IB_OF(ib_fma_, IB_TOTAL)(IB_TERM(row[k]), IB_TERM(columns[k * args.width + j]), totals[j]);
      }
    }
  }
  IB_FOR_LANES(j) sums[j] += totals[j];
}

IB_FN void IB(ib_regroup_lanes_)(IB_GLOBAL IB_TOTAL* out, IB_GLOBAL const IB_T* row, IB_GLOBAL const IB_T* columns,
                                 i64 first, i64 end, i32 lanes, IbRegroupArgs args) {
  IB_FOR_LANES(j) out[j] = 0;
  while (first < end) {
    IB_TOTAL sums[IB_MOST_LANES];
    IB_FOR_LANES(j) sums[j] = 0;
    for (i32 piece = 0; piece < IB_PIECES_IN_SUM && first < end; ++piece, first += IB_PIECE_STEPS) {
      const i64 count = end - first < IB_PIECE_STEPS ? end - first : IB_PIECE_STEPS;
      IB(ib_regroup_piece_)(row + first, columns + first * args.width, count, lanes, sums, args);
    }
    IB_FOR_LANES(j) out[j] = IB_OF(ib_canonical_, IB_TOTAL)(out[j] + sums[j]);
  }
}

IB_FN void IB(ib_regroup_)(i64 item, IB_GLOBAL IB_TOTAL* out, IB_GLOBAL const IB_T* weights,
                           IB_GLOBAL const IB_T* values, IB_GLOBAL const i64* origins, IB_GLOBAL const i64* ends,
                           IbRegroupArgs args) {
  const i64 place = item * args.lanes;
  const i64 row = ib_quotient(place, args.width);
  if (ends[row] == 0) return;
  IB_GLOBAL const IB_T* columns = values + ((ib_quotient(row, args.rows) * args.keys - row) * args.width + place);
  // The compiler is to know how many lanes there are.
  if (args.lanes == 1) {
    IB(ib_regroup_lanes_)(out + place, weights + row * args.keys, columns, origins[row], ends[row], 1, args);
  } else {
    IB(ib_regroup_lanes_)(out + place, weights + row * args.keys, columns, origins[row], ends[row], IB_MOST_LANES,
                          args);
  }
}
#endif
