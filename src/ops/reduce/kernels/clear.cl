// Zeroes args.items words, and one other.

IB_KERNEL ib_main(IB_GLOBAL i64* words, IB_GLOBAL i64* other, const IbArgs args) {
  IB_BEGIN();
  const i64 first = IB_GROUP_X * IB_GROUP + IB_THREAD;
  for (i64 at = first; at < args.items; at += IB_GROUPS_X * IB_GROUP) words[at] = 0;
  if (first == 0) *other = 0;
}
