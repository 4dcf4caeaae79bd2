// A matrix product in which threads work alone, for short chains in matrices that would leave a block mostly empty. A
// row of results has `across` threads. IB_INDEX is u32 where that can count the elements, since a GPU divides it
// several times faster. IB_SUBTRACTS is as in multiply_blocks.cl.

#if IB_LISTED_b
#define IB_PASS_LISTS step_places, lane_places,
#define IB_OF_B(k) IB_WIDEN(IB_TYPE_b, b[lane_places[j] + step_places[k]])
#define IB_UNROLL_INNER IB_UNROLL_ORDER
#else
#define IB_PASS_LISTS
#define IB_OF_B(k) IB_WIDEN(IB_TYPE_b, b[j * args.b.column + (k) * args.b.row])
#define IB_UNROLL_INNER
#endif
#define IB_OF_A(k) IB_WIDEN(IB_TYPE_a, a[(k) * args.a.column])

#if IB_EMULATES
IB_FN f32 ib_any_block(const f32* x, const f32* y, f32 total) {
  const IbTensorRule rule = {IB_RULE_STEPS, IB_RULE_BITS, IB_RULE_LOWEST, IB_LEAST_EXPONENT};
  i32 largest = ib_rule_exponent(total, -126);
  IB_FOR(k, IB_RULE_STEPS) {
    const i32 exponent = ib_rule_exponent(x[k], IB_LEAST_EXPONENT) + ib_rule_exponent(y[k], IB_LEAST_EXPONENT);
    if (exponent > largest) largest = exponent;
  }
  if (ib_is_plain_block(largest) == 0) {
    // The copy lets the operands stay in registers.
    f32 copy[2][IB_RULE_STEPS];
    IB_FOR(k, IB_RULE_STEPS) copy[0][k] = x[k], copy[1][k] = y[k];
    return ib_rule_block(rule, copy[0], copy[1], total);
  }
  const f32 scale = ib_units_per_one(rule, largest);
  u32 sum = 0;
  IB_FOR(k, IB_RULE_STEPS) sum += (u32)(i32)(x[k] * y[k] * scale);
  return ib_plain_block_total(rule, (i32)sum, total, scale);
}
#endif

// Of the row at `a`, and column j of the matrix at `b`.
IB_FN IB_T ib_product_from(IB_OPERANDS IbMatrixArgs args, i64 j, IB_T total) {
  IB_UNROLL_INNER
#if IB_EMULATES
  for (i32 first = 0; first < IB_INNER; first += IB_RULE_STEPS) {
    f32 x[IB_RULE_STEPS];
    f32 y[IB_RULE_STEPS];
    IB_FOR(k, IB_RULE_STEPS) {
      x[k] = first + k < IB_INNER ? IB_OF_A(first + k) : 0;
      y[k] = first + k < IB_INNER ? IB_OF_B(first + k) : 0;
    }
    total = ib_any_block(x, y, total);
  }
#else
  for (i32 k = 0; k < IB_INNER; ++k)
    total = IB(ib_product_step_)(IB_SUBTRACTS ? -IB_OF_A(k) : IB_OF_A(k), IB_OF_B(k), total);
#endif
  return total;
}

IB_KERNEL ib_main(IB_OPERANDS IB_DESTINATIONS const IbGiven given) {
  IB_BEGIN();
  const IbMatrixArgs args = given.product.args;
  const i64 across = given.product.across;
  for (i64 unit = IB_GROUP_X * IB_GROUP + IB_THREAD; unit < args.items * args.rows * across;
       unit += IB_GROUPS_X * IB_GROUP) {
    const i64 row = (i64)((IB_INDEX)unit / (IB_INDEX)across);
    const i64 item = (i64)((IB_INDEX)row / (IB_INDEX)args.rows);
    const IbStarts at = ib_locate_matrices(args, item);
    const i64 i = row - item * args.rows;
    i64 j = unit - row * across;
    IB_NO_UNROLL
    do {
#if IB_SUBTRACTS
      const i64 place = given.product.offset + item * given.product.item + i * given.product.row + j;
      const IB_T start = out[place].whole;
#else
      const i64 place = row * args.columns + j;
      const IB_T start = 0;
#endif
      IbResults result;
      result.whole = IB_ROUND_TOTAL(ib_product_from(a + at.a + i * args.a.row, b + at.b, IB_PASS_LISTS args, j, start));
      ib_deliver(IB_PASS_DESTINATIONS given, place, result);
    } while (IB_LISTED_b && (j += across) < args.columns);
  }
}
