// For each row of weights, the end of those that are not zero, if its sums must be regrouped from its origin. For other
// rows it is 0. An item is a row.
// Needs: dialect/elements.h

#ifndef IB_T
typedef struct {
  i64 element_bytes;
  i64 keys;
  // The terms in a block of the product's rule, or 1, and in a piece.
  i64 steps;
  i64 piece;
} IbReachArgs;
#else
IB_FN void IB(ib_find_reach_)(i64 item, IB_GLOBAL i64* ends, IB_GLOBAL const u8* weights, IB_GLOBAL const i64* origins,
                              IbReachArgs args) {
  const i64 origin = origins[item];
  const i64 row = item * args.keys;
  ends[item] = 0;
  if (origin % args.piece == 0) return;
  // A vast score can outweigh what was meant to hide its key.
  for (i64 key = 0; key < origin; ++key) {
    if (ib_load_element(weights, row + key, args.element_bytes) != 0) return;
  }
  i64 end = args.keys;
  while (end > origin && ib_load_element(weights, row + end - 1, args.element_bytes) == 0) --end;
  if (origin % args.steps != 0 || origin % args.piece + end - origin > args.piece) ends[item] = end;
}
#endif
