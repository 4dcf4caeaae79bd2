// Stores the output of a program for each of the args.items values that its one input can have.

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL u16* table, const IbArgs args) {
  IB_BEGIN();
  for (i64 item = IB_GROUP_X * IB_GROUP + IB_THREAD; item < args.items; item += IB_GROUPS_X * IB_GROUP) {
    IbLoaded loaded;
    loaded.in0[0] = (u16)item;
    table[item] = ib_compute(args, loaded, 0).out0;
  }
}
