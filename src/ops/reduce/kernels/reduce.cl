// Reduces the outputs of a program. The IB_VECTOR elements of one load belong to as many outputs with IB_ACROSS, else
// to one. With IB_SPLIT, the groups along y share each output and leave their states: for the last of them with
// IB_JOINS, else for combine.cl. So do the rounds of a launch that is cut, each adding to the states of the one before.
// With IB_LIMB_SETS, a group takes its own unsure outputs through the integer path.

// Loads of other groups' states in flight.
#define IB_JOIN_DEPTH (sizeof(IbStates) <= 32 ? 4 : sizeof(IbStates) <= 64 ? 2 : 1)

typedef struct {
  IbState of[IB_ITEM_OUTPUTS];
} IbStates;

typedef struct {
  IB_INPUT of[IB_ITEM_OUTPUTS];
} IbPivots;

IB_FN IbStates ib_absorb(IbStates states, IbPivots pivots, IbArgs args, IbLoaded loaded, i32 elements) {
  IB_UNROLL
  for (i32 k = 0; k < IB_VECTOR; ++k) {
    if (k >= elements) continue;
    const IbValues values = ib_compute(args, loaded, k);
    const i32 output = IB_ACROSS ? k : 0;
#if IB_PIVOTS
    states.of[output] = ib_accumulate_about(states.of[output], values.IB_FIRST, pivots.of[output]);
#else
    states.of[output] = ib_accumulate(states.of[output], values.IB_FIRST, values.IB_LAST);
#endif
  }
  return states;
}

IB_FN IbLoaded ib_load_step(IB_INPUTS IbArgs args, IbCursor origin, i64 step) {
  IbCursor at = ib_locate_step(args, origin, step);
#if IB_PEELED
  at = ib_shift(args, at, ib_row_head(args, at, step));
#endif
  return ib_load(IB_PASS_INPUTS args, at);
}

// All threads that work on an item find the same.
IB_FN IbPivots ib_find_pivots(IB_INPUTS IbArgs args, IbCursor origin) {
  IbPivots pivots = {{0}};
#if IB_PIVOTS
  if (args.steps == 0) return pivots;
  const IbLoaded first = ib_load_step(IB_PASS_INPUTS args, origin, 0);
  const IbLoaded last = ib_load_step(IB_PASS_INPUTS args, origin, args.steps - 1);
  IB_UNROLL
  for (i32 k = 0; k < IB_ITEM_OUTPUTS; ++k) {
    pivots.of[k] = ib_choose_pivot(ib_compute(args, first, k).IB_FIRST,
                                   ib_compute(args, last, IB_ACROSS ? k : IB_VECTOR - 1).IB_FIRST);
  }
#endif
  return pivots;
}

// What one lane of one share takes of an item. A share's loads at one time are neighbours: where it meets the next
// one off a cache line's boundary, both fetch that line.
IB_FN IbStates ib_absorb_item(IB_INPUTS IbStates states, IbArgs args, i64 item, i64 lane, i64 share, i64 shares) {
  const i64 lanes = IB_ALONE ? 1 : args.lanes;
  const IbCursor origin = ib_locate_item(args, item);
  const IbPivots pivots = ib_find_pivots(IB_PASS_INPUTS args, origin);
#if IB_PEELED
  // A row has fewer than 2 IB_PEELED elements before and after its aligned ones.
  IB_NO_UNROLL
  for (u64 slot = share * lanes + lane; slot < IB_ROWS(args) * 2 * IB_PEELED; slot += shares * lanes) {
    const i64 k = slot % (2 * IB_PEELED);
    const i64 first_step = slot / (2 * IB_PEELED) * IB_ROW_STEPS(args);
    const IbCursor row = ib_locate_step(args, origin, first_step);
    const i64 at = k < ib_row_head(args, row, first_step) ? k : k + IB_ROW_STEPS(args) * IB_VECTOR;
    if (at < IB_ROW_ELEMENTS(args)) {
      states = ib_absorb(states, pivots, args, ib_load_one(IB_PASS_INPUTS ib_shift(args, row, at)), 1);
    }
  }
#endif
  i64 step = share * IB_DEPTH * lanes + lane;
  IB_NO_UNROLL
  for (; step + (IB_DEPTH - 1) * lanes < args.steps; step += shares * IB_DEPTH * lanes) {
    // All loads are issued before the first value is needed.
    IbLoaded loaded[IB_DEPTH];
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) loaded[k] = ib_load_step(IB_PASS_INPUTS args, origin, step + k * lanes);
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) states = ib_absorb(states, pivots, args, loaded[k], IB_VECTOR);
  }
#if IB_DEPTH > 1
  if (step < args.steps) {
    // Past the end, the first step is loaded again and left out.
    IbLoaded loaded[IB_DEPTH - 1];
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH - 1; ++k) {
      const i64 at = step + k * lanes;
      loaded[k] = ib_load_step(IB_PASS_INPUTS args, origin, at < args.steps ? at : step);
    }
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH - 1; ++k) {
      if (step + k * lanes < args.steps) states = ib_absorb(states, pivots, args, loaded[k], IB_VECTOR);
    }
  }
#endif
  return states;
}

IB_FN IbStates ib_start_item(void) {
  IbStates states;
  IB_UNROLL
  for (i32 k = 0; k < IB_ITEM_OUTPUTS; ++k) states.of[k] = ib_start();
  return states;
}

IB_FN IbStates ib_merge_states(IbStates states, IbStates other) {
  IB_UNROLL
  for (i32 k = 0; k < IB_ITEM_OUTPUTS; ++k) states.of[k] = ib_merge(states.of[k], other.of[k]);
  return states;
}

IB_FN IbStates ib_merge_item(IB_LOCAL IbState* shared_states, IbArgs args, IbSeat seat, IbStates states) {
  IB_UNROLL
  for (i32 k = 0; k < IB_ITEM_OUTPUTS; ++k) states.of[k] = ib_merge_lanes(shared_states, args, seat, states.of[k]);
  return states;
}

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL IbOutput* results, IB_GLOBAL IbStates* parts, IB_GLOBAL i64* flag,
                  IB_GLOBAL const i64* counts, const IbArgs args) {
  IB_BEGIN();
  IB_SHARED IbState shared_states[IB_ALONE ? 1 : IB_GROUP];
  IB_SHARED i32 verdict;
  const IbSeat seat = ib_seat(args);
  const i64 lanes = IB_ALONE ? 1 : args.lanes;
  b8 left_unsure = 0;

#if IB_JOINS || IB_LIMB_SETS > 0
  // Such a launch has a group for each tile.
  const i64 tile = IB_GROUP_X;
#else
  for (i64 tile = IB_GROUP_X; tile < args.tiles; tile += IB_GROUPS_X)
#endif
  {
    const i64 item = tile * args.width + seat.slot;
    b8 active = (b8)(item < args.items && seat.lane < lanes);
    IbStates states = ib_start_item();
    if (active != 0) {
      states =
          ib_absorb_item(IB_PASS_INPUTS states, args, item, seat.lane,
                         IB_SPLIT ? IB_ROUND * IB_GROUPS_Y + IB_GROUP_Y : 0, IB_SPLIT ? IB_ROUNDS * IB_GROUPS_Y : 1);
    }
    states = ib_merge_item(shared_states, args, seat, states);
    if (IB_SPLIT && active != 0 && seat.lane == 0) {
      const i64 part = IB_GROUP_Y * args.items + item;
      if (IB_ROUND > 0) states = ib_merge_states(parts[part], states);
      parts[part] = states;
    }
#if IB_JOINS
    active &= ib_arrives_last(&verdict, flag, tile, IB_GROUPS_Y);
    IB_MAY_LEAVE_IF(verdict == 0);
    states = ib_start_item();
    for (i64 part = seat.lane; active != 0 && part < IB_GROUPS_Y; part += IB_JOIN_DEPTH * lanes) {
      IbStates others[IB_JOIN_DEPTH];
      IB_UNROLL
      for (i32 k = 0; k < IB_JOIN_DEPTH; ++k) {
        others[k] = ib_start_item();
        if (part + k * lanes < IB_GROUPS_Y) others[k] = parts[(part + k * lanes) * args.items + item];
      }
      IB_UNROLL
      for (i32 k = 0; k < IB_JOIN_DEPTH; ++k) states = ib_merge_states(states, others[k]);
    }
    states = ib_merge_item(shared_states, args, seat, states);
#endif
    if ((!IB_SPLIT || IB_JOINS) && active != 0 && seat.lane == 0) {
      IB_UNROLL
      for (i32 k = 0; k < IB_ITEM_OUTPUTS; ++k) {
        left_unsure |= ib_deliver(results, flag, counts, args, item * IB_ITEM_OUTPUTS + k, states.of[k]);
      }
    }
  }

#if IB_LIMB_SETS > 0
  IB_SHARED i64 limbs[IB_LIMBS * IB_LIMB_SETS];
  IB_SHARED i32 unsure[IB_LIMB_SETS];
  IB_SHARED i32 any_unsure;
  if (IB_THREAD == 0) any_unsure = 0;
  IB_BARRIER();
  if (left_unsure != 0) IB_FETCH_OR_32(&any_unsure, 1);
  IB_GLOBAL_BARRIER();
  const i64 next_item = (IB_GROUP_X + 1) * args.width;
  const i64 end = any_unsure != 0 ? (next_item < args.items ? next_item : args.items) * IB_ITEM_OUTPUTS : 0;
  IbLimbs own = limbs + IB_THREAD % IB_LIMB_SETS;
  IB_MAY_LEAVE_IF(end == 0);
  i64 first = IB_GROUP_X * args.width * IB_ITEM_OUTPUTS;
  do {
    const i32 width = (i32)(end - first < IB_LIMB_SETS ? end - first : IB_LIMB_SETS);
    const IbCrew crew = ib_form_crews(unsure, results, first, width, IB_LIMB_SETS);
    if (crew.active != 0) ib_redo_part(IB_PASS_INPUTS own, args, crew.output, crew.lane, crew.lanes);
    ib_total_columns(own, crew);
    if (crew.active != 0 && crew.lane == 0) ib_round_column(results, counts, args, crew.output, own);
    first += IB_LIMB_SETS;
  } while (first < end);
#endif
}
