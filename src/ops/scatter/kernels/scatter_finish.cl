// Adds the copies of each bin of a window, and rounds the sum.

IB_KERNEL ib_main(IB_GLOBAL const i64* IB_RESTRICT limbs, IB_GLOBAL const i32* quick_scale,
                  IB_GLOBAL IB_INPUT* IB_RESTRICT results, const IbArgs args) {
  IB_BEGIN();
#if IB_EXACT && !IB_FLOAT_BINS
  IB_SHARED i64 totals[IB_LIMBS * IB_GROUP];
  IbLimbs total = totals + IB_THREAD;
#endif
  for (i64 bin = IB_GROUP_X * IB_GROUP + IB_THREAD; bin < args.width; bin += IB_GROUPS_X * IB_GROUP) {
#if IB_FLOAT_BINS
    results[args.steps + bin] = ib_round_floats(ib_from_bits_f64(limbs[2 * bin]), ib_from_bits_f64(limbs[2 * bin + 1]));
#elif IB_EXACT
    for (i32 k = 0; k < IB_LIMBS; ++k) total[k * IB_GROUP] = 0;
    i64 marks = 0;
    IB_NO_UNROLL
    for (i64 copy = 0; copy < args.lanes; ++copy) {
      marks |= limbs[ib_limb_index(args, copy, bin, IB_MARK_LIMB)];
      for (i32 k = 0; k < IB_MARK_LIMB; ++k)
        ib_bin_collect(total, IB_GROUP, k, limbs[ib_limb_index(args, copy, bin, k)]);
#if IB_HAS_QUICK_LIMB
      const i64 quick = limbs[ib_limb_index(args, copy, bin, IB_QUICK_LIMB)];
      if (quick != 0)
        ib_limbs_add(total, IB_GROUP, (u64)(quick < 0 ? -quick : quick), 63, *quick_scale, (b8)(quick < 0));
#endif
    }
    results[args.steps + bin] = ib_bin_finish(total, IB_GROUP, marks, IB_TO_ODD);
#else
    u64 sum = 0;
    for (i64 copy = 0; copy < args.lanes; ++copy) sum += (u64)limbs[ib_limb_index(args, copy, bin, 0)];
    results[args.steps + bin] = (IB_INPUT)sum;
#endif
  }
}
