// An item is a count.

#ifndef IB_T
typedef struct {
  i64 unused;
} IbClearArgs;
#else
IB_FN void IB(ib_clear_counts_)(i64 item, IB_GLOBAL u32* counts, IbClearArgs args) { counts[item] = 0; }
#endif
