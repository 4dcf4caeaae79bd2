// What a group does with one turn of the other rows, which start at `first`. See docs/layers.md for the order.
// Needs: ops/layers/kernels/attend_rows.h

#define IB_FOR_SCORES(t) IB_FOR(t, IB_SCORES)
// Within the block and the turn.
#define IB_OWN_OF(t) ((i32)IB_ROW(IB_ROW_OF_SCORE(t)))
#define IB_OTHER_OF(t) ((i32)IB_COLUMN_OF_SCORE(t))
#define IB_QUERY_OF(t) (IB_OWNS_KEYS ? IB_OTHER_OF(t) : IB_OWN_OF(t))
#define IB_KEY_OF(t) (IB_OWNS_KEYS ? IB_OWN_OF(t) : IB_OTHER_OF(t))
#define IB_STAGE_OF(first) ((u32)(first) / IB_TURN % IB_STAGES)
#define IB_IS_KEPT(t)                                                                           \
  ((held->kept[IB_STAGE_OF(first)][IB_QUERY_OF(t) * IB_QUERY_WORDS + (u32)IB_KEY_OF(t) / 32] >> \
        (u32)IB_KEY_OF(t) % 32 &                                                                \
    1) != 0)
#define IB_HIDDEN (-ib_from_bits_f32(IB_INFINITY_BITS_f32))

// What each of a thread's rows has, or has gathered.
typedef struct {
  f32 statistics[3][IB_ROWS];
  f32 sums[IB_SUMS];
  // The second are the values' gradients.
  f32 totals[IB_OWNS_KEYS ? 2 : 1][IB_TOTALS];
} IbGathered;

#define IB_STATISTIC(k, t) \
  (IB_OWNS_KEYS ? held->statistics[IB_STAGE_OF(first)][k][IB_OTHER_OF(t)] : gathered->statistics[k][IB_ROW_OF_SCORE(t)])

// `exp` for what is not above 0, which can do without a limit and a factor.
IB_FN f32 ib_weight_of(f32 x) {
  const IbExpArgument_f32 r = ib_exp_reduce_f32(IB_HIGHER(x, -IB_EXP_LIMIT_f32));
  const IbPair_f32 power = ib_exp_reduced_f32(r.high, r.low);
  return (power.high + power.low) * ib_from_bits_f32(ib_bits_f32(r.k + (0x1.8p23f + 127 + 64)) << 23) * 0x1p-64f;
}

IB_FN void ib_scale_and_hide(IbAttendArgs args, const IbUnit* unit, i32 first, f32* scores) {
  const i32 top = IB_OWNS_KEYS ? first : unit->top;
  const i32 left = IB_OWNS_KEYS ? unit->top : first;
  IB_FOR_SCORES(t) scores[t] *= ib_from_bits_f32((u32)args.scale);
#ifdef IB_MASKED
  const i32 queries = (i32)args.queries - top;
  const i32 keys = (i32)args.keys - left;
  IB_GLOBAL const IB_MASK* corner = unit->mask + top * args.mask.row + left * args.mask.column;
  IB_FOR_SCORES(t) {
    IB_MASK mask = 0;
    if (IB_QUERY_OF(t) < queries && IB_KEY_OF(t) < keys) {
      mask = corner[IB_QUERY_OF(t) * args.mask.row + IB_KEY_OF(t) * IB_MASK_COLUMN];
    }
    scores[t] = IB_MASKED(scores[t], mask);
  }
#endif
  if (IB_IS_CAUSAL && left + (IB_OWNS_KEYS ? IB_OWN_ROWS : IB_TURN) - 1 > top) {
    IB_FOR_SCORES(t) scores[t] = IB_KEY_OF(t) - IB_QUERY_OF(t) > top - left ? IB_HIDDEN : scores[t];
  }
}

// Gives a value to what lies beyond the last of the other rows.
IB_FN void ib_pad_scores(const IbUnit* unit, i32 first, f32* scores, f32 padding) {
  const i32 others = unit->others[0].count - first;
  if (others < IB_TURN) IB_FOR_SCORES(t) scores[t] = IB_OTHER_OF(t) < others ? scores[t] : padding;
}

// Padding's product is -0, the one value that changes no chain's total.
IB_FN IbWeights ib_padded_weights(const IbUnit* unit, i32 first, f32* values) {
  ib_pad_scores(unit, first, values, -0.0f);
  return ib_rounded(values);
}

IB_FN IbWeights ib_kept_weights(IB_LOCAL const IbHeld* held, i32 first, const f32* values) {
  f32 kept[IB_SCORES];
  IB_FOR_SCORES(t) kept[t] = !IB_DROPS || IB_IS_KEPT(t) ? values[t] : 0;
  return ib_rounded(kept);
}

IB_FN void ib_find_peaks(IbAttendArgs args, IB_LOCAL IbHeld* held, const IbUnit* unit, i32 first, f32* peaks) {
  f32 scores[IB_SCORES];
  ib_start_scores(held->own[0], held->others[IB_STAGE_OF(first)][0], scores);
  IB_AWAIT_PRODUCTS(0, scores, IB_SCORES);
  ib_scale_and_hide(args, unit, first, scores);
  ib_pad_scores(unit, first, scores, IB_HIDDEN);
  IB_FOR_SCORES(t) peaks[IB_ROW_OF_SCORE(t)] = IB_HIGHER(peaks[IB_ROW_OF_SCORE(t)], scores[t]);
}

#if IB_GOAL == IB_OF_OUTPUT
IB_FN void ib_take_turn(IbAttendArgs args, IB_LOCAL IbHeld* held, const IbUnit* unit, i32 first, IbGathered* gathered) {
  f32 values[IB_SCORES];
  ib_start_scores(held->own[0], held->others[IB_STAGE_OF(first)][0], values);
  IB_AWAIT_PRODUCTS(0, values, IB_SCORES);
  ib_scale_and_hide(args, unit, first, values);
  IB_FOR_SCORES(t) values[t] = ib_weight_of(values[t] - IB_STATISTIC(0, t));
  ib_add_weights(ib_padded_weights(unit, first, values), gathered->sums, held->board);
  ib_start_weighing(ib_kept_weights(held, first, values), held->others[IB_STAGE_OF(first)][1], gathered->totals[0],
                    held->board);
  IB_AWAIT_PRODUCTS(0, gathered->totals[0], IB_TOTALS);
}
#else
IB_FN void ib_take_turn(IbAttendArgs args, IB_LOCAL IbHeld* held, const IbUnit* unit, i32 first, IbGathered* gathered) {
  f32 values[IB_SCORES];
  f32 slopes[IB_SCORES];
  ib_start_scores(held->own[0], held->others[IB_STAGE_OF(first)][0], values);
  ib_start_scores(held->own[1], held->others[IB_STAGE_OF(first)][1], slopes);
  IB_AWAIT_PRODUCTS(1, values, IB_SCORES);
  ib_scale_and_hide(args, unit, first, values);
  IB_FOR_SCORES(t) values[t] = ib_weight_of(values[t] - IB_STATISTIC(0, t)) * IB_STATISTIC(1, t);
#if IB_OWNS_KEYS
  const IbWeights weights = ib_padded_weights(unit, first, values);
  ib_start_weighing(ib_kept_weights(held, first, values), held->others[IB_STAGE_OF(first)][1], gathered->totals[1],
                    held->board);
#else
  const IbWeights weights = ib_rounded(values);
#endif
  IB_AWAIT_PRODUCTS(IB_OWNS_KEYS, slopes, IB_SCORES);
  IB_FOR_SCORES(t) {
    const f32 slope = !IB_DROPS ? slopes[t] : IB_IS_KEPT(t) ? slopes[t] * ib_from_bits_f32((u32)args.keeping_scale) : 0;
    values[t] = IB_WEIGHT(weights, t) * (slope - IB_STATISTIC(2, t));
  }
  ib_start_weighing(ib_padded_weights(unit, first, values), held->others[IB_STAGE_OF(first)][0], gathered->totals[0],
                    held->board);
  IB_FOR(k, IB_OWNS_KEYS ? 2 : 1) { IB_AWAIT_PRODUCTS(0, gathered->totals[k], IB_TOTALS); }
}
#endif
