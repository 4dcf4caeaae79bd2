// A step of a radix selection. A line's search has the leading digits of two ranks' keys, and then their ranks among
// the keys that start so. This adds the digits that were just counted, and clears the counts. A shift past the key
// starts the search, and the last step writes the elements, with any NaN for a NaN.

IB_KERNEL ib_main(IB_GLOBAL u32* counts, IB_GLOBAL u64* searches, IB_GLOBAL IB_WORD* out, const IbSortArgs args) {
  IB_BEGIN();
  IB_SHARED IbCounts table;
  const bool starts = args.shift >= 8 * (i64)sizeof(IB_WORD);
  for (i64 line = IB_GROUP_X; line < args.lines; line += IB_GROUPS_X) {
    IB_GLOBAL u64* search = searches + 4 * line;
    IB_GLOBAL u32* own = counts + 512 * line;
    u64 before[4];
    for (i32 k = 0; k < 4; ++k) before[k] = starts ? 0 : search[k];
    for (i32 rank = 0; rank < 2; ++rank) {
      IB_GLOBAL_BARRIER();
      // Keys that serve both ranks are counted once.
      IB_FOR_COUNTS(digit) table.counts[digit] = starts ? 0 : own[(before[0] != before[rank] ? 256 : 0) + digit];
      ib_total_counts(&table);
      IB_FOR_COUNTS(digit) {
        const u64 within = before[2 + rank] - ib_counts_before(&table, digit);
        if (starts ? digit != 0 : within >= table.counts[digit]) continue;
        const u64 key = before[rank] << 8 | (u64)digit;
        search[rank] = key;
        search[2 + rank] = starts ? (u64)(args.first + rank * (args.count - 1)) : within;
        if (args.shift == 0 && rank < args.count) out[line * args.count + rank] = ib_word_of((IB_KEY)key);
      }
    }
    IB_FOR_COUNTS(digit) own[digit] = own[256 + digit] = 0;
  }
}
