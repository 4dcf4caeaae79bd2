// Replaces each of the args.steps totals of a line by the sum of those before it. A group takes one line at a time.
// Given a serial number, it belongs to the integer path and has nothing to do unless the flag is raised.

IB_KERNEL ib_main(IB_GLOBAL IbState* totals, IB_GLOBAL const i64* flag, const IbArgs args) {
  IB_BEGIN();
  IB_SHARED IbState states[IB_SCAN_STATES];
  const i64 lines = args.serial == 0 || *flag == args.serial ? args.items : 0;
  const i64 share = (args.steps + IB_GROUP - 1) / IB_GROUP;
  const i64 first = IB_THREAD * share;
  const i64 end = first + share < args.steps ? first + share : args.steps;
  for (i64 line = IB_GROUP_X; line < lines; line += IB_GROUPS_X) {
    IbState state = ib_start();
    for (i64 step = first; step < end; ++step) state = ib_merge(state, totals[line * args.steps + step]);
    state = ib_states_before(states, state);
    for (i64 step = first; step < end; ++step) {
      const IbState total = totals[line * args.steps + step];
      totals[line * args.steps + step] = state;
      state = ib_merge(state, total);
    }
    IB_BARRIER();
  }
}
