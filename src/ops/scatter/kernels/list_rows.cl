// Makes the lists of row_lists.h from zeros. IB_STAGE 0 counts their rows, 1 finds each a place, and 2 fills them.

IB_KERNEL ib_main(IB_GLOBAL const i64* IB_RESTRICT targets, IB_GLOBAL i32* lists, IB_GLOBAL i64* fault,
                  const IbArgs args) {
  IB_BEGIN();
  for (i64 item = IB_GROUP_X * IB_GROUP + IB_THREAD; item < args.items; item += IB_GROUPS_X * IB_GROUP) {
#if IB_STAGE == 1
    const i32 length = IB_LENGTH(lists, item);
    if (length > 0) IB_END(lists, item) = IB_FETCH_ADD_32(&IB_LISTED(lists), length);
#else
    const i64 target = targets[item];
    if ((u64)target >= (u64)args.count) {
      *fault = args.serial;
    } else if (IB_STAGE == 0) {
      IB_FETCH_ADD_32(&IB_LENGTH(lists, target), 1);
    } else {
      IB_SOURCE(lists, IB_FETCH_ADD_32(&IB_END(lists, target), 1)) = (i32)item;
    }
#endif
  }
}
