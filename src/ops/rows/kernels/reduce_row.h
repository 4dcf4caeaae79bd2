// One stage's reduction of IB_STAGE_VALUE. Every thread of the group must call it, and gets the result of its row.

// Lanes merge in different orders, but a result that is sure is the same in all.
IB_FN IbTally ib_merge_row(IB_LOCAL IbTally* tallies, IbTally tally) {
#ifdef IB_SHUFFLE_WIDTH
  IB_UNROLL
  for (i32 span = 1; span < IB_CLOSE_LANES; span *= 2) tally = ib_merge_tallies(tally, ib_shuffle_xor(tally, span));
#if IB_LANES > IB_CLOSE_LANES
  const i32 warps = IB_LANES / IB_CLOSE_LANES;
  if (IB_THREAD % IB_CLOSE_LANES == 0) tallies[IB_THREAD / IB_CLOSE_LANES] = tally;
  IB_BARRIER();
  tally = tallies[IB_THREAD / IB_LANES * warps + IB_THREAD % warps];
  // An exact stage has its barrier where it asks whether any is unsure.
  if (!IB_EXACT) IB_BARRIER();
  IB_UNROLL
  for (i32 span = 1; span < warps; span *= 2) tally = ib_merge_tallies(tally, ib_shuffle_xor(tally, span));
#endif
#elif IB_LANES > 1
  tallies[IB_THREAD] = tally;
  IB_BARRIER();
  for (i32 span = IB_LANES / 2; span > 0; span /= 2) {
    if (IB_THREAD % IB_LANES < span)
      tallies[IB_THREAD] = ib_merge_tallies(tallies[IB_THREAD], tallies[IB_THREAD + span]);
    IB_BARRIER();
  }
  tally = tallies[IB_THREAD / IB_LANES * IB_LANES];
  IB_BARRIER();
#endif
  return tally;
}

#if IB_EXACT
// The integer path. Without shuffles each lane takes the whole row, so that no barrier depends on the data.
IB_COLD_FN IbResult ib_redo_row(IB_INPUTS IbArgs args, IbCursor origin, IbLoaded known, i32 lane, IB_LOCAL u64* board) {
  const i32 sharers = IB_CLOSE_LANES > 1 ? IB_LANES : 1;
  i64 limbs[IB_LIMBS];
  IB_NO_UNROLL
  for (i32 k = 0; k < IB_LIMBS; ++k) limbs[k] = 0;
  IB_NO_UNROLL
  for (i32 step = lane % sharers; step < (i32)args.steps; step += sharers) {
    const IbLoaded loaded = ib_load(IB_PASS_INPUTS args, ib_locate_step(args, origin, step));
    IB_NO_UNROLL
    for (i32 e = 0; e < IB_VECTOR; ++e) {
      ib_fixed_accumulate(limbs, 1, ib_compute_in_row(args, loaded, known, e).IB_STAGE_VALUE, 0);
    }
  }
#if IB_CLOSE_LANES > 1
  IB_NO_UNROLL
  for (i32 k = 0; k < IB_LIMBS; ++k) {
    for (i32 span = 1; span < IB_CLOSE_LANES; span *= 2) limbs[k] += ib_shuffle_xor(limbs[k], span);
#if IB_LANES > IB_CLOSE_LANES
    const i32 warps = IB_LANES / IB_CLOSE_LANES;
    if (IB_THREAD % IB_CLOSE_LANES == 0) board[IB_THREAD / IB_CLOSE_LANES] = (u64)limbs[k];
    IB_BARRIER();
    limbs[k] = (i64)board[IB_THREAD / IB_LANES * warps + IB_THREAD % warps];
    IB_BARRIER();
    for (i32 span = 1; span < warps; span *= 2) limbs[k] += ib_shuffle_xor(limbs[k], span);
#endif
  }
#endif
  return ib_fixed_finish(limbs, 1, ib_goal(args, 0, 0));
}
#endif

IB_FN IbResult ib_reduce_row(IB_INPUTS IbArgs args, IbRow* row, IB_LOCAL u64* board) {
  IbTally tally = ib_empty_tally();
  IB_FOR_TURNS(first, row) {
    if (IB_LONG) ib_keep_steps(IB_PASS_INPUTS args, row, first);
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      IB_INPUT values[IB_VECTOR];
      IB_UNROLL
      for (i32 e = 0; e < IB_VECTOR; ++e)
        values[e] = ib_compute_in_row(args, row->kept[k], row->known, e).IB_STAGE_VALUE;
      if (!IB_IS_IN_ROW(first, k)) continue;
      IB_UNROLL
      for (i32 e = 0; e < IB_VECTOR; ++e) tally = ib_add_to_tally(tally, values[e]);
    }
  }
  tally = ib_merge_row((IB_LOCAL IbTally*)board, tally);
  IbResult result = ib_finish(ib_state_of(tally, (i32)args.count / IB_LANES + 32), ib_goal(args, 0, 0));
#if IB_EXACT
#if IB_CLOSE_LANES > 1 && IB_LANES > IB_CLOSE_LANES
  const bool redoes = ib_any_in_group(ib_is_unsure(result) != 0);
#elif IB_CLOSE_LANES > 1
  const bool redoes = ib_any_in_warp(ib_is_unsure(result) != 0);
#else
  const bool redoes = ib_is_unsure(result) != 0;
#endif
  if (redoes) {
    const IbResult exact = ib_redo_row(IB_PASS_INPUTS args, row->origin, row->known, row->lane, board);
    if (ib_is_unsure(result) != 0) result = exact;
  }
#endif
  return result;
}
