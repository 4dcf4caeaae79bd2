// Sorts whole lines in local memory, as many as fit a tile. With IB_COMPARES each element counts those that go before
// it. Otherwise it is a radix sort of the tile, whose last digit is the line.

IB_KERNEL ib_main(IbLine in, IbLine pivots, IB_GLOBAL IB_OUTPUT* out, const IbSortArgs args) {
  IB_BEGIN();
  IB_SHARED union {
    IB_KEY keys[IB_TILE];
    i32 marks[IB_COMPARES ? 1 : IB_MARK_WORDS];
  } tile;
  // The slot that each key came from.
  IB_SHARED u16 origins[IB_TILE];
#if !IB_COMPARES
  IB_SHARED IbRanking ranking;
#endif
  const u32 length = (u32)args.length;
  // Exact for the slots of a tile.
  const u32 reciprocal = (u32)((((u64)1 << 31) + length - 1) / length);
#define IB_LINE_OF(slot) ((u32)((u64)(u32)(slot) * reciprocal >> 31))
  for (i64 top = IB_GROUP_X * args.lines_in_tile; top < args.lines; top += IB_GROUPS_X * args.lines_in_tile) {
    const i32 lines = (i32)(args.lines - top < args.lines_in_tile ? args.lines - top : args.lines_in_tile);
    const i32 filled = lines * (i32)length;
#pragma unroll 4
    for (i32 slot = IB_THREAD; slot < IB_TILE; slot += IB_GROUP) {
      const u32 line = IB_LINE_OF(slot);
      IB_KEY key = ~(IB_KEY)0;
      if (slot < filled) {
        key = ib_key(ib_line(in, args, top + line)[(slot - line * length) * args.width], ib_pivot(pivots, top + line));
      }
      tile.keys[slot] = key;
      if (!IB_COMPARES) origins[slot] = (u16)slot;
    }
    IB_BARRIER();
#if IB_COMPARES
    for (i32 slot = IB_THREAD; slot < filled; slot += IB_GROUP) {
      const i32 start = (i32)(IB_LINE_OF(slot) * length);
      const IB_KEY own = tile.keys[slot];
      i32 place = start;
#pragma unroll 4
      for (i32 k = start; k < start + (i32)length; ++k)
        place += tile.keys[k] < own || (tile.keys[k] == own && k < slot) ? 1 : 0;
      origins[place] = (u16)slot;
    }
    IB_BARRIER();
#else
    const i32 key_passes = IB_SPLITS != 0 ? 1 : (i32)sizeof(IB_WORD);
    IB_NO_UNROLL
    for (i32 pass = 0; pass < key_passes + (args.lines_in_tile > 1 ? 1 : 0); ++pass) {
      IB_KEY own[IB_DEPTH];
      u32 from[IB_DEPTH];
      u32 places[IB_DEPTH];
      IB_FOR_DEPTH(k) {
        own[k] = tile.keys[IB_SLOT(k)];
        from[k] = origins[IB_SLOT(k)];
        places[k] = pass < key_passes ? ib_digit(own[k], 8 * pass) : IB_LINE_OF(from[k]);
      }
      IB_BARRIER();
      ib_rank_digits(&ranking, tile.marks, places);
      IB_FOR_DEPTH(k) {
        tile.keys[places[k]] = own[k];
        origins[places[k]] = (u16)from[k];
      }
      IB_BARRIER();
    }
#endif
#pragma unroll 4
    for (i32 slot = IB_THREAD; slot < filled; slot += IB_GROUP) {
      const u32 line = IB_LINE_OF(slot);
      const u32 rank = slot - line * length - (u32)args.first;
      const i64 position = origins[slot] - line * length;
      if (rank >= (u32)args.count) continue;
      out[(top + line) * args.count + rank] =
          IB_POSITIONS ? (IB_OUTPUT)position : (IB_OUTPUT)ib_line(in, args, top + line)[position * args.width];
    }
    IB_BARRIER();
  }
}
