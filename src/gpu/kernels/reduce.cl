// Reduces the outputs of a program. The IB_VECTOR elements of one load belong to as many outputs with IB_ACROSS, else
// to one. With IB_SPLIT, the groups along y share each output and leave their states for combine.cl. So
// do the rounds of a launch that is cut, each adding to the states of the one before.

#define IB_ITEM_OUTPUTS (IB_ACROSS ? IB_VECTOR : 1)

typedef struct {
  IbState of[IB_ITEM_OUTPUTS];
} IbStates;

IB_FN IbStates ib_absorb(IbStates states, IbArgs args, IbLoaded loaded) {
  IB_UNROLL
  for (i32 k = 0; k < IB_VECTOR; ++k) {
    const IbValues values = ib_compute(args, loaded, k);
    states.of[IB_ACROSS ? k : 0] = ib_accumulate(states.of[IB_ACROSS ? k : 0], values.IB_FIRST, values.IB_LAST);
  }
  return states;
}

#if IB_SPLIT
typedef IbState IbStored;
#else
typedef IbResult IbStored;
#endif

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL IbStored* IB_RESTRICT out, IB_GLOBAL i64* flag, IB_GLOBAL const i64* counts,
                  const IbArgs args) {
  IB_BEGIN();
  IB_SHARED IbState shared_states[IB_ALONE ? 1 : IB_GROUP];
  const IbSeat seat = ib_seat(args);
  const i64 lanes = IB_ALONE ? 1 : args.lanes;
  const i64 stride = IB_SPLIT ? lanes * IB_GROUPS_Y * IB_ROUNDS : lanes;

  for (i64 tile = IB_GROUP_X; tile < args.tiles; tile += IB_GROUPS_X) {
    const i64 item = tile * args.width + seat.slot;
    const b8 active = (b8)(item < args.items && seat.lane < lanes);
    IbStates states;
    IB_UNROLL
    for (i32 k = 0; k < IB_ITEM_OUTPUTS; ++k) states.of[k] = ib_start();

    if (active != 0) {
      const IbCursor origin = ib_locate_item(args, item);
      i64 step = (IB_SPLIT ? (IB_ROUND * IB_GROUPS_Y + IB_GROUP_Y) * lanes : 0) + seat.lane;
      IB_NO_UNROLL
      for (; step + (IB_DEPTH - 1) * stride < args.steps; step += IB_DEPTH * stride) {
        // All loads are issued before the first value is needed.
        IbLoaded loaded[IB_DEPTH];
        IB_UNROLL
        for (i32 k = 0; k < IB_DEPTH; ++k) {
          loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_step(args, origin, step + k * stride));
        }
        IB_UNROLL
        for (i32 k = 0; k < IB_DEPTH; ++k) states = ib_absorb(states, args, loaded[k]);
      }
#if IB_DEPTH > 1
      if (step < args.steps) {
        // Past the end, the first step is loaded again and left out.
        IbLoaded loaded[IB_DEPTH - 1];
        IB_UNROLL
        for (i32 k = 0; k < IB_DEPTH - 1; ++k) {
          const i64 at = step + k * stride;
          loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_step(args, origin, at < args.steps ? at : step));
        }
        IB_UNROLL
        for (i32 k = 0; k < IB_DEPTH - 1; ++k) {
          if (step + k * stride < args.steps) states = ib_absorb(states, args, loaded[k]);
        }
      }
#endif
    }

    IB_UNROLL
    for (i32 k = 0; k < IB_ITEM_OUTPUTS; ++k) states.of[k] = ib_merge_lanes(shared_states, args, seat, states.of[k]);
    if (active != 0 && seat.lane == 0) {
      IB_UNROLL
      for (i32 k = 0; k < IB_ITEM_OUTPUTS; ++k) {
#if IB_SPLIT
        const i64 part = (IB_GROUP_Y * args.items + item) * IB_ITEM_OUTPUTS + k;
        if (IB_ROUND > 0) states.of[k] = ib_merge(out[part], states.of[k]);
        out[part] = states.of[k];
#else
        ib_deliver(out, flag, counts, args, item * IB_ITEM_OUTPUTS + k, states.of[k]);
#endif
      }
    }
  }
}
