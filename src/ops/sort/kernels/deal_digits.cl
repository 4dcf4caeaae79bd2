// One pass of a radix sort of long lines: moves each element, and with IB_POSITIONS its position, to its digit's place.

// Sets how many of each digit the line has, and how many of those lie before this part.
IB_FN void ib_read_counts(IB_LOCAL u32* totals, IB_LOCAL u32* earlier, IB_GLOBAL const u32* counts,
                          IB_GLOBAL const u32* bands, IbSortArgs args, IbPart part) {
  const i32 parts = (i32)args.parts;
  const i32 band_count = (parts - 1) / IB_PARTS_IN_BAND + 1;
  const i32 band = part.number / IB_PARTS_IN_BAND;
  IB_FOR_COUNTS(digit) {
    u32 total = 0;
    u32 before = 0;
#pragma unroll 8
    for (i32 k = 0; k < (band_count > 1 ? band_count : 0); ++k) {
      const u32 count = bands[args.bands_offset + (part.line * band_count + k) * 256 + digit];
      total += count;
      before += k < band ? count : 0;
    }
#pragma unroll 8
    for (i32 k = band * IB_PARTS_IN_BAND; k < (band_count > 1 ? part.number : parts); ++k) {
      const u32 count = counts[(part.line * parts + k) * 256 + digit];
      total += band_count > 1 ? 0 : count;
      before += k < part.number ? count : 0;
    }
    totals[digit] = total;
    earlier[digit] = before;
  }
}

IB_KERNEL ib_main(IbLine in, IB_GLOBAL const u32* positions, IbLine pivots, IB_GLOBAL const u32* counts,
                  IB_GLOBAL const u32* bands, IB_GLOBAL IB_WORD* out, IB_GLOBAL u32* out_positions,
                  const IbSortArgs args) {
  IB_BEGIN();
  IB_SHARED IbRanking ranking;
  IB_SHARED union {
    IB_WORD sorted[IB_TILE];
    i32 marks[IB_MARK_WORDS];
  } tile;
  IB_SHARED u32 sorted_positions[IB_POSITIONS ? IB_TILE : 1];
  // Where the part's next element of each digit goes, and what takes a place in the tile to one in the line.
  IB_SHARED u32 next[256];
  IB_SHARED u32 moves[256];
  const i32 shift = (i32)args.shift;
  const u32 count = (u32)args.count;
  for (i64 unit = IB_GROUP_X; unit < args.lines * args.parts; unit += IB_GROUPS_X) {
    const IbPart part = ib_part(args, unit);
    const IbLine line = ib_line(in, args, part.line);
    const IB_KEY pivot = ib_pivot(pivots, part.line);
    ib_read_counts(ranking.digits.counts, next, counts, bands, args, part);
    ib_total_counts(&ranking.digits);
    IB_FOR_COUNTS(digit) next[digit] += ib_counts_before(&ranking.digits, digit);
    IB_BARRIER();
    for (u32 done = 0; done < part.length; done += IB_TILE) {
      const u32 first = part.first + done;
      const i32 filled = part.length - done < IB_TILE ? (i32)(part.length - done) : IB_TILE;
      IB_WORD words[IB_DEPTH];
      u32 places[IB_DEPTH];
      ib_load_words(words, line, positions, args, part.line, first + IB_SLOT(0), IB_TEAM, first + filled);
      // Empty slots come last.
      IB_FOR_DEPTH(k) places[k] = IB_SPLITS != 0 && IB_SLOT(k) >= filled ? 3 : ib_digit(ib_key(words[k], pivot), shift);
      ib_rank_digits(&ranking, tile.marks, places);
      IB_FOR_COUNTS(digit) {
        moves[digit] = next[digit] - ranking.teams[0][digit];
        next[digit] += ranking.digits.counts[digit];
      }
      IB_FOR_DEPTH(k) tile.sorted[places[k]] = words[k];
#if IB_POSITIONS
      IB_GLOBAL const u32* given = positions + (args.read_positions + part.line * args.length + first + IB_SLOT(0));
      u32 own[IB_DEPTH];
      IB_FOR_DEPTH(k)
      own[k] = args.read_positions >= 0 && IB_SLOT(k) < filled ? given[k * IB_TEAM] : first + IB_SLOT(k);
      IB_FOR_DEPTH(k) sorted_positions[places[k]] = own[k];
#endif
      IB_BARRIER();
      IB_GLOBAL IB_WORD* to = out + part.line * args.count;
      IB_FOR_DEPTH(k) {
        const i32 slot = IB_THREAD + k * IB_GROUP;
        const IB_WORD word = tile.sorted[slot];
        const u32 place = moves[ib_digit(ib_key(word, pivot), shift)] + slot;
        if (slot >= filled || (IB_SPLITS != 0 && place >= count)) continue;
        if (IB_POSITIONS && args.written_positions < 0) {
          ((IB_GLOBAL i64*)out_positions + part.line * args.count)[place] = sorted_positions[slot];
          continue;
        }
        if (!IB_GATHERS) to[place] = word;
        if (IB_POSITIONS)
          (out_positions + args.written_positions + part.line * args.count)[place] = sorted_positions[slot];
      }
      IB_BARRIER();
    }
  }
}
