// Stores the outputs of a program. An item is IB_VECTOR neighbouring elements.

IB_KERNEL ib_main(IB_INPUTS IB_OUTPUTS const IbArgs args) {
  IB_BEGIN();
#ifdef IB_HAS_TAIL
  IB_NO_UNROLL
  for (i64 element = IB_THREAD; IB_GROUP_X == 0 && element < args.count; element += IB_GROUP) {
    ib_store_tail(IB_PASS_INPUTS IB_PASS_OUTPUTS args, element);
  }
#endif
  for (i64 tile = IB_GROUP_X; tile < args.tiles; tile += IB_GROUPS_X) {
    const i64 first = tile * (IB_GROUP * IB_DEPTH) + IB_THREAD;
    if (first + (IB_DEPTH - 1) * IB_GROUP < args.items) {
      // All loads are issued before the first result is needed.
      IbLoaded loaded[IB_DEPTH];
      IB_UNROLL
      for (i32 k = 0; k < IB_DEPTH; ++k) {
        loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_item(args, first + k * IB_GROUP));
      }
      IB_UNROLL
      for (i32 k = 0; k < IB_DEPTH; ++k) ib_store(IB_PASS_OUTPUTS args, loaded[k], first + k * IB_GROUP);
    } else if (IB_DEPTH > 1) {
      IB_NO_UNROLL
      for (i64 item = first; item < args.items; item += IB_GROUP) {
        ib_store(IB_PASS_OUTPUTS args, ib_load(IB_PASS_INPUTS args, ib_locate_item(args, item)), item);
      }
    }
  }
}
