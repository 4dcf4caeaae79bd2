// Of a scatter's args.count bins, one launch serves the args.width from args.steps on. It keeps args.lanes copies of
// that window, so that groups queue less for the same limb. Limb-major, so that the few limbs in use stay in cache.
// A wrapping sum of integers has one limb.

IB_FN i64 ib_limb_index(IbArgs args, i64 copy, i64 bin, i32 limb) {
  return (limb * args.lanes + copy) * args.width + bin;
}

// An atomic addition is a fifth faster if nobody waits for its old value. So an f32 bin has one more limb, placed where
// a sample shows most values to be, which takes only amounts so small that all values together cannot make it wrap.
#define IB_HAS_QUICK_LIMB (IB_EXACT && !IB_FLOAT_BINS && IB_OF(IB_WIDTH_, IB_INPUT) == 32)
#define IB_QUICK_LIMB IB_LIMBS
