// Running sums of 256 counts in local memory. There are two steps, and every thread must take both.

typedef struct {
  u32 counts[256];
  u32 sixteens[16];
} IbCounts;

// Call it once the threads have set the counts.
IB_FN void ib_total_counts(IB_LOCAL IbCounts* table) {
  IB_BARRIER();
  for (i32 k = IB_THREAD; k < 16; k += IB_GROUP) {
    u32 total = 0;
    // Each starts in another bank.
    IB_UNROLL
    for (i32 i = 0; i < 16; ++i) total += table->counts[16 * k + (i + k) % 16];
    table->sixteens[k] = total;
  }
  IB_BARRIER();
}

IB_FN u32 ib_counts_before(IB_LOCAL const IbCounts* table, i32 place) {
  u32 total = 0;
  IB_UNROLL
  for (i32 i = 0; i < 15; ++i) {
    total += i < place / 16 ? table->sixteens[i] : 0;
    total += i < place % 16 ? table->counts[place / 16 * 16 + i] : 0;
  }
  return total;
}

// For each of the counts that are this thread's.
#if IB_GROUP == 256
#define IB_FOR_COUNTS(place) for (i32 place = IB_THREAD, is_first = 1; is_first != 0; is_first = 0)
#else
#define IB_FOR_COUNTS(place) for (i32 place = IB_THREAD; place < 256; place += IB_GROUP)
#endif
