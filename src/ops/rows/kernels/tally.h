// What a lane gathers of a row. That is the reducer's own state, but for f32 values that may be summed in f64. A row is
// short enough that plain sums of those do, with a bound on their errors, and most are known to have none.

#if IB_SUMS_PLAINLY
typedef struct {
  f64 sum;
#if IB_MOMENTS
  f64 squares;
#endif
  f32 magnitudes;
  // Twice the bits of the least magnitude, less 1, so that zeros do not count.
  u32 least;
  // Those that any value has set.
  u32 bits;
} IbTally;

IB_FN IbTally ib_empty_tally(void) {
  IbTally tally = {0};
  tally.least = ~0U;
  return tally;
}

IB_FN IbTally ib_merge_tallies(IbTally tally, IbTally other) {
  tally.sum += other.sum;
#if IB_MOMENTS
  tally.squares += other.squares;
#endif
  tally.magnitudes += other.magnitudes;
  tally.least = other.least < tally.least ? other.least : tally.least;
  tally.bits |= other.bits;
  return tally;
}

IB_FN IbTally ib_add_to_tally(IbTally tally, f32 x) {
  IbTally one;
  one.sum = x;
#if IB_MOMENTS
  one.squares = one.sum * one.sum;
#endif
  one.magnitudes = ib_abs_f32(x);
  one.bits = ib_bits_f32(x);
  one.least = 2 * one.bits - 1;
  return ib_merge_tallies(tally, one);
}

// No value has been through more than so many additions.
IB_FN IbState ib_state_of(IbTally tally, i32 additions) {
  const i32 exponent = (i32)((tally.least + 1) >> 24);
  const u32 bits = tally.bits | 1U << 23;
  // Every value is a multiple of this. The sums are exact for as long as 53 bits count such units.
  const f64 unit = ib_power_of_two_f64((exponent > 1 ? exponent : 1) - 150 + (i32)ib_count_ones(~bits & (bits - 1)));
  const f64 share_lost = additions * 0x1p-52;
  IbState state = ib_start();
  state.field[0] = tally.sum;
  state.field[IB_LEVELS] = tally.magnitudes < unit * 0x1p52 ? 0 : tally.magnitudes * share_lost;
#if IB_MOMENTS
  state.field[IB_SUM_FIELDS] = tally.squares;
  state.field[IB_SUM_FIELDS + IB_LEVELS] = tally.squares < unit * unit * 0x1p52 ? 0 : tally.squares * share_lost;
#endif
  return state;
}
#else
typedef IbState IbTally;
IB_FN IbTally ib_empty_tally(void) { return ib_start(); }
IB_FN IbTally ib_merge_tallies(IbTally tally, IbTally other) { return ib_merge(tally, other); }
IB_FN IbTally ib_add_to_tally(IbTally tally, IB_INPUT x) { return ib_accumulate(tally, x, x); }
IB_FN IbState ib_state_of(IbTally tally, i32 additions) { return tally; }
#endif
