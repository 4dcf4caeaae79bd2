// Takes each row through IB_STAGES, and then stores the program's last output if there is an IB_RESULT.

#ifdef IB_RESULT
typedef struct __attribute__((aligned(sizeof(IB_RESULT) * IB_VECTOR))) {
  IB_RESULT value[IB_VECTOR];
} IbResults;
#define IB_RESULT_OUTPUT IB_GLOBAL IbResults *results,
#else
#define IB_RESULT_OUTPUT
#endif

IB_KERNEL ib_main(IB_INPUTS IB_STAGE_OUTPUTS IB_RESULT_OUTPUT const IbArgs args) {
  IB_BEGIN();
  IB_SHARED u64 board[IB_BOARD_WORDS * (IB_GROUP / IB_CLOSE_LANES)];
  for (i64 tile = IB_GROUP_X; tile < args.tiles; tile += IB_GROUPS_X) {
    const i64 wanted = tile * (IB_GROUP / IB_LANES) + IB_THREAD / IB_LANES;
    // Threads without a row must still meet the others at barriers.
    const bool is_real = wanted < args.items;
    const i64 number = is_real ? wanted : args.items - 1;
    IbRow row = {ib_locate_item(args, number), IB_THREAD % IB_LANES};
    if (!IB_LONG) ib_keep_steps(IB_PASS_INPUTS args, &row, row.lane);
    IB_STAGES
#ifdef IB_RESULT
    IB_FOR_TURNS(first, &row) {
      if (IB_LONG) ib_keep_steps(IB_PASS_INPUTS args, &row, first);
      IB_UNROLL
      for (i32 k = 0; k < IB_DEPTH; ++k) {
        // What no stage reads, such as a norm's weights, takes registers only now.
        IbLoaded loaded = ib_load_in_row(IB_PASS_INPUTS args, row.origin, first, k);
        IbResults found;
        IB_UNROLL
        for (i32 e = 0; e < IB_VECTOR; ++e) {
          IB_KEEP(loaded, row.kept[k], e)
          found.value[e] = ib_compute_in_row(args, loaded, row.known, e).IB_LAST;
        }
        if (is_real && IB_IS_IN_ROW(first, k)) (results + number * args.steps + first)[k * IB_LANES] = found;
      }
    }
#endif
  }
}
