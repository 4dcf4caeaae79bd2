// Sums each segment, for scan_offsets.cl.

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL IbState* IB_RESTRICT totals, const IbArgs args) {
  IB_BEGIN();
  IB_SHARED IbState states[IB_ALONE ? 1 : IB_SCAN_STATES];
  const i32 team = IB_ALONE ? 1 : IB_GROUP;
  const i32 lane = IB_ALONE ? 0 : IB_THREAD;
  for (i64 index = IB_FIRST_SEGMENT; index < args.tiles; index += IB_SEGMENT_STRIDE) {
    const IbSegment segment = ib_segment(args, index);
    const IbCursor origin = ib_locate_item(args, segment.line);
    IbState state = ib_start();
    IB_NO_UNROLL
    for (i64 step = segment.first + lane; step < segment.end; step += IB_DEPTH * team) {
      const IbBatch batch = ib_read_batch(IB_PASS_INPUTS args, origin, step, team, segment.end - step);
      IB_UNROLL
      for (i32 k = 0; k < IB_DEPTH; ++k) state = ib_accumulate(state, batch.value[k], 0);
    }
#if !IB_ALONE
    state = ib_merge(ib_states_before(states, state), state);
    IB_BARRIER();
#endif
    if (lane == team - 1) totals[segment.line * args.lanes + segment.split] = state;
  }
}
