// How a group shares a tile of args.width items: args.lanes threads work on each, and then merge their states.

typedef struct {
  i32 slot;
  i32 lane;
} IbSeat;

// Neighbouring threads read neighbouring memory: they take neighbouring items with IB_ACROSS, else one item.
IB_FN IbSeat ib_seat(IbArgs args) {
  const u32 thread = (u32)IB_THREAD;
  const u32 divisor = IB_ALONE ? IB_GROUP : (u32)(IB_ACROSS ? args.width : args.lanes);
  const i32 fast = (i32)(thread % divisor);
  const i32 slow = (i32)(thread / divisor);
  const IbSeat seat = {IB_ALONE || IB_ACROSS ? fast : slow, IB_ALONE || IB_ACROSS ? slow : fast};
  return seat;
}

// Lane 0 gets the merged state. Every thread of the group must call this.
IB_FN IbState ib_merge_lanes(IB_LOCAL IbState* states, IbArgs args, IbSeat seat, IbState state) {
#if !IB_ALONE
  const i32 lanes = (i32)args.lanes;
  const i32 lane_distance = IB_ACROSS ? (i32)args.width : 1;
  states[IB_THREAD] = state;
  IB_BARRIER();
  for (i32 span = 1 << (63 - ib_leading_zeros((u64)lanes - 1)); span > 0; span >>= 1) {
    if (seat.lane < span && seat.lane + span < lanes) {
      state = ib_merge(state, states[IB_THREAD + span * lane_distance]);
      states[IB_THREAD] = state;
    }
    IB_BARRIER();
  }
#endif
  return state;
}

// The flag tells the integer path that it has work. It holds this reduction's number, so it never needs clearing.
IB_FN void ib_deliver(IB_GLOBAL IbResult* results, IB_GLOBAL i64* flag, IB_GLOBAL const i64* counts, IbArgs args,
                      i64 output, IbState state) {
  const IbResult result = ib_finish(state, ib_goal(args, counts, output));
  results[output] = result;
#if IB_EXACT
  if (ib_is_unsure(result) != 0) *flag = args.serial;
#endif
}
