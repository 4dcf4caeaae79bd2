// The integer path: recomputes the outputs that are marked unsure. It is always launched, and has nothing to do unless
// the flag is raised. A group takes a tile of args.width outputs and shares its threads, up to args.lanes each, among
// the unsure ones. With IB_SPLIT, the groups along y share each output and leave their limbs for redo_combine.cl.

IB_FN void ib_redo_part(IB_INPUTS IbLimbs limbs, IbArgs args, i64 output, i64 step, i64 stride) {
  for (i32 k = 0; k < IB_LIMBS; ++k) limbs[k * IB_GROUP] = 0;
  const IbCursor origin = ib_locate_item(args, output);
  IB_NO_UNROLL
  for (i32 since_carry = 0; step < args.steps; step += IB_DEPTH * stride, since_carry += IB_DEPTH) {
    if (since_carry >= IB_CARRY_INTERVAL) {
      ib_fixed_carry(limbs, IB_GROUP);
      since_carry = 0;
    }
    // Past the end, the first element is loaded again and left out below.
    IbLoaded loaded[IB_DEPTH];
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      const i64 at = step + k * stride;
      loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_step(args, origin, at < args.steps ? at : step));
    }
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      const IbValues values = ib_compute(args, loaded[k], 0);
      const b8 inside = (b8)(step + k * stride < args.steps);
      ib_fixed_accumulate(limbs, IB_GROUP, inside != 0 ? values.IB_FIRST : 0, inside != 0 ? values.IB_LAST : 0);
    }
  }
}

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL IbResult* results, IB_GLOBAL const i64* flag, IB_GLOBAL const i64* counts,
                  IB_GLOBAL i64* parts, const IbArgs args) {
  IB_BEGIN();
  // Limb-major, so that threads never share a bank whichever limbs they touch.
  IB_SHARED i64 limbs[IB_LIMBS * IB_GROUP];
  IB_SHARED i32 unsure[IB_GROUP];
  const i32 thread = IB_THREAD;
  const i32 width = (i32)args.width;
  const i64 tiles = *flag == args.serial ? args.tiles : 0;

  for (i64 tile = IB_GROUP_X; tile < tiles; tile += IB_GROUPS_X) {
    const i64 first = tile * width;
    unsure[thread] = thread < width && first + thread < args.items ? ib_is_unsure(results[first + thread]) : 0;
#if IB_ALONE
    if (unsure[thread] != 0) {
      ib_redo_part(IB_PASS_INPUTS limbs + thread, args, first + thread, 0, 1);
      results[first + thread] = ib_fixed_finish(limbs + thread, IB_GROUP, ib_goal(args, counts, first + thread));
    }
#else
    IB_GLOBAL_BARRIER();
    i32 count = 0;
    for (i32 k = 0; k < width; ++k) count += unsure[k];
    i32 lanes = (i32)args.lanes;
    while (lanes * count > IB_GROUP) lanes >>= 1;
    const i32 lane = thread & (lanes - 1);
    const i32 slot = thread / lanes;
    const b8 active = (b8)(slot < count);
    i64 output = first;
    for (i32 k = 0, seen = 0; k < width; ++k) {
      seen += unsure[k];
      output += seen <= slot ? 1 : 0;
    }

    if (active != 0) {
      ib_redo_part(IB_PASS_INPUTS limbs + thread, args, output, (IB_ROUND * IB_GROUPS_Y + IB_GROUP_Y) * lanes + lane,
                   IB_ROUNDS * IB_GROUPS_Y * lanes);
      if (args.steps > IB_CARRY_INTERVAL) ib_fixed_carry(limbs + thread, IB_GROUP);
    }
    IB_BARRIER();
    // Each lane totals some of the limbs, starting from its own column to stay out of the others' banks.
    IbLimbs total = limbs + thread - lane;
    for (i32 k = lane; active != 0 && k < IB_LIMBS; k += lanes) {
      i64 sum = 0;
      for (i32 other = 0; other < lanes; ++other) sum += total[k * IB_GROUP + ((lane + other) & (lanes - 1))];
      total[k * IB_GROUP] = sum;
      const i64 part = (output * IB_GROUPS_Y + IB_GROUP_Y) * IB_LIMBS + k;
      if (IB_SPLIT) parts[part] = IB_ROUND > 0 ? parts[part] + sum : sum;
    }
    IB_BARRIER();
    if (!IB_SPLIT && active != 0 && lane == 0) {
      results[output] = ib_fixed_finish(total, IB_GROUP, ib_goal(args, counts, output));
    }
#endif
  }
}
