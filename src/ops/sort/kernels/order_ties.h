// Each of `sorted` is the high half of one of `words`, and its position. An item writes one position, at the rank that
// the whole word has.

#ifndef IB_T
typedef struct {
  i64 length;
} IbTiesArgs;
#else
IB_FN void IB(ib_order_ties_)(i64 item, IB_GLOBAL i64* positions, IB_GLOBAL const u64* sorted,
                              IB_GLOBAL const u64* words, IbTiesArgs args) {
  const u64 own = sorted[item];
  i64 rank = item;
  for (i64 k = item - 1; k >= 0 && (sorted[k] ^ own) >> 32 == 0; --k)
    rank -= words[(u32)sorted[k]] > words[(u32)own] ? 1 : 0;
  for (i64 k = item + 1; k < args.length && (sorted[k] ^ own) >> 32 == 0; ++k) {
    rank += words[(u32)sorted[k]] < words[(u32)own] ? 1 : 0;
  }
  positions[rank] = (u32)own;
}
#endif
