// Needs: ops/random/kernels/exponential.h dialect/math/turn.h

// Box and Muller's method: lanes 2 k and 2 k + 1 are the two coordinates of one point, whose distance comes from the
// first of their words and whose angle from the second. The tails reach 6.76 in f32 and 9.49 in f64.
IB_FN IB_T IB(ib_normal_from_block_)(IbBlock block, u32 lane) {
  const IB_T square = 2 * IB(ib_exponential_from_word_)(IB_BLOCK_WORD(block, lane & 2));
#if defined(IB_HAS_MODERATE_SQRT) && IB(IB_WIDTH_) == 32
  const f32 distance = ib_moderate_sqrt_f32(square);
#else
  const IB_T distance = IB(ib_sqrt_)(square);
#endif
  const IB(IbSinCos_) direction = IB(ib_sincos_turn_)(IB_BLOCK_WORD(block, lane | 1));
  return distance * ((lane & 1) != 0 ? direction.sine : direction.cosine);
}

IB_FN IB_T IB(ib_random_normal_)(u64 key, i64 index) {
  return IB(ib_normal_from_block_)(ib_philox(key, IB_BLOCK_OF(index), 0, IB_PURPOSE_NORMAL), IB_LANE_OF(index));
}
