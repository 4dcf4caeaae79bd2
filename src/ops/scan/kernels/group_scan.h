// The merged states of the threads before this one. It leaves the whole group's in states[IB_SCAN_STATES - 1]. Every
// thread must call it, and pass a barrier before it calls it again.

#if defined(IB_SHUFFLE_WIDTH) && IB_GROUP >= IB_SHUFFLE_WIDTH
#define IB_SCAN_STATES (IB_GROUP / IB_SHUFFLE_WIDTH)

// This lane's state merged with those before it, for the first `lanes` lanes.
IB_FN IbState ib_scan_lanes(IbState state, i32 lane, i32 lanes) {
  IB_UNROLL
  for (i32 span = 1; span < lanes; span <<= 1) {
    const IbState earlier = ib_shuffle_up(state, span);
    if (lane >= span) state = ib_merge(earlier, state);
  }
  return state;
}

IB_FN IbState ib_states_before(IB_LOCAL IbState* states, IbState state) {
  const i32 lane = (u32)IB_THREAD % IB_SHUFFLE_WIDTH;
  const i32 warp = (u32)IB_THREAD / IB_SHUFFLE_WIDTH;
  state = ib_scan_lanes(state, lane, IB_SHUFFLE_WIDTH);
  if (lane == IB_SHUFFLE_WIDTH - 1) states[warp] = state;
  state = ib_shuffle_up(state, 1);
  if (lane == 0) state = ib_start();
  IB_BARRIER();
  if (IB_SCAN_STATES == 1) return state;
  if (warp == 0) {
    const IbState warps = ib_scan_lanes(lane < IB_SCAN_STATES ? states[lane] : ib_start(), lane, IB_SCAN_STATES);
    if (lane < IB_SCAN_STATES) states[lane] = warps;
  }
  IB_BARRIER();
  return warp == 0 ? state : ib_merge(states[warp - 1], state);
}
#else
#define IB_SCAN_STATES IB_GROUP

IB_FN IbState ib_states_before(IB_LOCAL IbState* states, IbState state) {
  const i32 thread = IB_THREAD;
  states[thread] = state;
  IB_BARRIER();
  for (i32 span = 1; span < IB_GROUP; span <<= 1) {
    if (thread >= span) state = ib_merge(states[thread - span], state);
    IB_BARRIER();
    states[thread] = state;
    IB_BARRIER();
  }
  if (thread == 0) return ib_start();
  return states[thread - 1];
}
#endif
