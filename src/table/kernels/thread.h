// What a thread of a table scan carries, and how a row reaches the totals of its slot.
//
// With IB_LOCAL_SLOTS, the threads of a group keep totals in local memory and publish them at the end. Each word has
// IB_COPIES side by side, so that neighbouring threads share neither a word nor a memory bank.

IB_DEFINE_SUMS(IB_GLOBAL, global)
IB_DEFINE_SUMS(IB_LOCAL, local)
#if IB_PEAKS > 0
IB_DEFINE_PEAKS(IB_GLOBAL, global)
IB_DEFINE_PEAKS(IB_LOCAL, local)
#endif

#define IB_LOCAL_STRIDE (IB_LOCAL_SLOTS * IB_COPIES)

typedef struct {
  IbReader reader[IB_COLUMN_COUNT];
  IB_GLOBAL u64* state;
  IB_GLOBAL u64* keys;
  IB_GLOBAL u64* peaks;
  IB_GLOBAL i32* sums;
  // These two point at the thread's own copy.
  IB_LOCAL u64* local_peaks;
  IB_LOCAL i32* local_sums;
  IB_GLOBAL IB_OUTPUT* output;
  b8 full;
  // The highest of its rows.
  i32 failure;
#define IB_DECLARE_CONSTANT(k) u64 constant##k;
  IB_CONSTANTS(IB_DECLARE_CONSTANT)
  // Without groups, the totals of the thread's rows in one tile.
#define IB_DECLARE_TOTAL(k, type, flush, place) type total##k;
  IB_TOTALS(IB_DECLARE_TOTAL)
} IbThread;

IB_FN void ib_tally_term(IbThread* thread, i32 slot, i32 word, IbTerm term, i32 digits) {
#if IB_LOCAL_SLOTS
  ib_add_term_local(thread->local_sums + slot * IB_COPIES, IB_LOCAL_STRIDE, IB_SUM_WORDS, word, term, digits);
#else
  ib_add_term_global(thread->sums + (i64)slot * IB_SUM_WORDS, 1, IB_SUM_WORDS, word, term, digits);
#endif
}

IB_FN void ib_tally_amount(IbThread* thread, i32 slot, i32 word, u64 amount) {
#if IB_LOCAL_SLOTS
  ib_add_amount_local(thread->local_sums + slot * IB_COPIES, IB_LOCAL_STRIDE, IB_SUM_WORDS, word, (i64)amount);
#else
  ib_add_amount_global(thread->sums + (i64)slot * IB_SUM_WORDS, 1, IB_SUM_WORDS, word, (i64)amount);
#endif
}

IB_FN void ib_tally_one(IbThread* thread, i32 slot, i32 word) {
#if IB_LOCAL_SLOTS
  // A launch has too few rows to make the word wrap.
  IB_FETCH_ADD_32(thread->local_sums + slot * IB_COPIES + word * IB_LOCAL_STRIDE, 1);
#else
  ib_tally_amount(thread, slot, word, 1);
#endif
}

#if IB_PEAKS > 0
IB_FN void ib_tally_peak(IbThread* thread, i32 slot, i32 place, u64 value) {
#if IB_LOCAL_SLOTS
  ib_raise_local(thread->local_peaks + slot * IB_COPIES + place * IB_LOCAL_STRIDE, value);
#else
  ib_raise_global(thread->peaks + (i64)slot * IB_PEAKS + place, value);
#endif
}
#endif

// Whether a float adds to a sum. One beyond the scales that its column declares would land outside the sum's words.
IB_FN b8 ib_admit_float(IbReader* reader, u64 key, i32 lowest, i32 highest) {
  if (ib_key_adds(key) == 0) return 0;
  if (ib_scale_within(key, lowest, highest) == 0) reader->damaged = 1;
  return ib_scale_within(key, lowest, highest);
}
