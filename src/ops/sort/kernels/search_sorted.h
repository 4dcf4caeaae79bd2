// An item finds the place of one value in a sorted vector, by bisection.
// Needs: dialect/elements.h ops/sort/kernels/sort_key.h

#ifndef IB_T
typedef struct {
  i64 element_bytes;
  i64 sorted_offset;
  i64 length;
  i64 values_offset;
  i64 after_equals;
  u64 sign;
  u64 infinity;
} IbSearchArgs;
#else
// -0 gets the key of +0.
IB_FN u64 ib_search_key(IB_GLOBAL const u8* buffer, i64 at, IbSearchArgs args) {
  const u64 given = ib_load_element(buffer, at, args.element_bytes);
  const u64 bits = args.infinity != 0 && given == args.sign ? (u64)0 : given;
  return IB_SORT_KEY(bits, args.sign, args.infinity);
}

IB_FN void IB(ib_search_sorted_)(i64 item, IB_GLOBAL i64* places, IB_GLOBAL const u8* sorted,
                                 IB_GLOBAL const u8* values, IbSearchArgs args) {
  const u64 key = ib_search_key(values, args.values_offset + item, args);
  // The place is one of the `span` from `place` on. Every item takes the same number of steps.
  i64 place = 0;
  for (i64 span = args.length + 1; span > 1; span -= span >> 1) {
    const u64 other = ib_search_key(sorted, args.sorted_offset + place + (span >> 1) - 1, args);
    place += (span >> 1) * (i64)(args.after_equals != 0 ? other <= key : other < key);
  }
  places[item] = place;
}
#endif
