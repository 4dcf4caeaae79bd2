// Makes the lists of row_lists.h from zeros. IB_STAGE 0 counts their rows, 1 finds each a place, and 2 fills them.

IB_KERNEL ib_main(IB_GLOBAL const i64* IB_RESTRICT targets, IB_GLOBAL i32* lists, IB_GLOBAL i64* fault,
                  const IbArgs args) {
  IB_BEGIN();
#if IB_STAGE == 1
  // A group takes its places at once, or all threads would queue for one word.
  IB_SHARED i32 taken[2];
  for (i64 first = IB_GROUP_X * IB_GROUP; first < args.items; first += IB_GROUPS_X * IB_GROUP) {
    const i64 item = first + IB_THREAD;
    const i32 length = item < args.items ? IB_LENGTH(lists, item) : 0;
    if (IB_THREAD == 0) taken[0] = 0;
    IB_BARRIER();
    const i32 within = length > 0 ? IB_FETCH_ADD_32(taken, length) : 0;
    IB_BARRIER();
    if (IB_THREAD == 0) taken[1] = IB_FETCH_ADD_32(&IB_LISTED(lists), taken[0]);
    IB_BARRIER();
    if (length > 0) IB_END(lists, item) = taken[1] + within;
  }
#else
  for (i64 item = IB_GROUP_X * IB_GROUP + IB_THREAD; item < args.items; item += IB_GROUPS_X * IB_GROUP) {
    const i64 target = targets[item];
    if ((u64)target >= (u64)args.count) {
      *fault = args.serial;
    } else if (IB_STAGE == 0) {
      IB_FETCH_ADD_32(&IB_LENGTH(lists, target), 1);
    } else {
      IB_SOURCE(lists, IB_FETCH_ADD_32(&IB_END(lists, target), 1)) = (i32)item;
    }
  }
#endif
}
