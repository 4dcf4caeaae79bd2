// An item finds the places of IB_SOUGHT values in a sorted vector, by bisection. They lie args.items apart, and take
// their steps together, so that their loads overlap.

#ifndef IB_T
#define IB_SOUGHT 8
#define IB_IS_NAN(x) ((x) != (x))
typedef struct {
  i64 sorted_offset;
  i64 length;
  i64 values_offset;
  i64 count;
  i64 items;
  i64 after_equals;
} IbSearchArgs;
#else
IB_FN void IB(ib_search_sorted_)(i64 item, IB_GLOBAL i64* places, IB_GLOBAL const IB_T* sorted,
                                 IB_GLOBAL const IB_T* values, IbSearchArgs args) {
  IB_T value[IB_SOUGHT];
  IB_GLOBAL const IB_T* place[IB_SOUGHT];
  sorted += args.sorted_offset;
  IB_UNROLL
  for (i32 k = 0; k < IB_SOUGHT; ++k) {
    const i64 at = item + k * args.items;
    value[k] = values[args.values_offset + (at < args.count ? at : item)];
    place[k] = sorted;
  }
  // The place is one of the `span` from `place` on.
  for (i64 span = args.length + 1; span > 1; span -= span >> 1) {
    IB_UNROLL
    for (i32 k = 0; k < IB_SOUGHT; ++k) {
      const IB_T other = place[k][(span >> 1) - 1];
      const bool goes_after = args.after_equals != 0 ? (other <= value[k]) | IB_IS_NAN(value[k])
                                                     : !((other >= value[k]) | IB_IS_NAN(other));
      place[k] += span >> 1 & -(i64)goes_after;
    }
  }
  IB_UNROLL
  for (i32 k = 0; k < IB_SOUGHT; ++k) {
    if (item + k * args.items < args.count) places[item + k * args.items] = place[k] - sorted;
  }
}
#endif
