// Counts each digit in each part of long lines, and adds the counts to those of the part's band. With IB_SELECTS there
// are only the line's counts, of the keys that start as those of its two wanted ranks do.

IB_KERNEL ib_main(IbLine in, IB_GLOBAL const u32* positions, IbLine pivots, IB_GLOBAL u32* counts, IB_GLOBAL i32* bands,
                  IB_GLOBAL const u64* searches, const IbSortArgs args) {
  IB_BEGIN();
  IB_SHARED i32 met[1 + IB_SELECTS][256];
  const i32 shift = (i32)args.shift;
  for (i64 unit = IB_GROUP_X; unit < args.lines * args.parts; unit += IB_GROUPS_X) {
    const IbPart part = ib_part(args, unit);
    const IbLine line = ib_line(in, args, part.line);
    const IB_KEY pivot = ib_pivot(pivots, part.line);
    const IB_KEY lower = IB_SELECTS ? (IB_KEY)searches[4 * part.line] : 0;
    const IB_KEY upper = IB_SELECTS ? (IB_KEY)searches[4 * part.line + 1] : 0;
    IB_FOR_COUNTS(digit) met[0][digit] = met[IB_SELECTS][digit] = 0;
    IB_BARRIER();
    for (u32 first = IB_THREAD; first < part.length; first += IB_TILE) {
      IB_WORD words[IB_DEPTH];
      ib_load_words(words, line, positions, args, part.line, part.first + first, IB_GROUP, part.first + part.length);
      IB_FOR_DEPTH(k) {
        const IB_KEY key = ib_key(words[k], pivot);
        const IB_KEY start = IB_SELECTS ? key >> shift >> 8 : 0;
        if (first + k * IB_GROUP < part.length && (start == lower || start == upper)) {
          IB_FETCH_ADD_32(&met[start == lower ? 0 : IB_SELECTS][ib_digit(key, shift)], 1);
        }
      }
    }
    IB_BARRIER();
    IB_FOR_COUNTS(digit) {
#if IB_SELECTS
      for (i32 rank = 0; rank < 2; ++rank) {
        if (met[rank][digit] != 0) IB_FETCH_ADD_32(bands + (2 * part.line + rank) * 256 + digit, met[rank][digit]);
      }
#else
      counts[(part.line * args.parts + part.number) * 256 + digit] = (u32)met[0][digit];
      const i64 band = part.line * ((args.parts - 1) / IB_PARTS_IN_BAND + 1) + part.number / IB_PARTS_IN_BAND;
      if (args.parts > IB_PARTS_IN_BAND) IB_FETCH_ADD_32(bands + args.bands_offset + band * 256 + digit, met[0][digit]);
#endif
    }
    IB_BARRIER();
  }
}
