// How the kernels read lines of IB_WORD, whose keys are IB_KEY. With IB_SPLITS, a key only says whether the element
// goes before its line's pivot, with it or after it. IB_SPLITS is -1 if the greater go first.

typedef IB_GLOBAL const IB_WORD* IbLine;

IB_FN IbLine ib_line(IbLine in, IbSortArgs args, i64 line) {
  const i64 outer = ib_quotient(line, args.width);
  return in + (args.offset + outer * (args.length - 1) * args.width + line);
}

IB_FN IB_KEY ib_plain_key(IB_KEY bits) { return IB_SORT_KEY(bits, (IB_KEY)IB_SIGN, (IB_KEY)IB_INFINITY); }

IB_FN IB_WORD ib_word_of(IB_KEY key) {
  const IB_KEY sign = IB_SIGN;
  return (IB_WORD)(key ^ (IB_INFINITY == 0 || (key & sign) != 0 ? sign : sign + (sign - 1)));
}

IB_FN IB_KEY ib_pivot(IbLine pivots, i64 line) { return IB_SPLITS != 0 ? ib_plain_key(pivots[line]) : 0; }

IB_FN IB_KEY ib_key(IB_WORD word, IB_KEY pivot) {
  const IB_KEY key = ib_plain_key(word);
  return IB_SPLITS == 0 ? key : key == pivot ? 1 : (key < pivot) == (IB_SPLITS > 0) ? 0 : 2;
}

IB_FN u32 ib_digit(IB_KEY key, i32 shift) { return (u32)(key >> shift) & 255; }

#define IB_TILE (IB_GROUP * IB_DEPTH)
#define IB_FOR_DEPTH(k) \
  IB_UNROLL             \
  for (i32 k = 0; k < IB_DEPTH; ++k)

// One group's share of a long line.
typedef struct {
  i64 line;
  i32 number;
  u32 first;
  u32 length;
} IbPart;

// Neighbouring groups take neighbouring lines, which may share cache lines.
IB_FN IbPart ib_part(IbSortArgs args, i64 unit) {
  const i64 number = ib_quotient(unit, args.lines);
  const i64 first = number * args.part_length;
  const i64 rest = args.length - first;
  const IbPart part = {unit - number * args.lines, (i32)number, (u32)first,
                       (u32)(rest < args.part_length ? rest : args.part_length)};
  return part;
}

// Loads IB_DEPTH elements of a line, `apart` apart from `first` on. Those from `end` on get the highest key. With
// IB_GATHERS, a pass has only the positions that the last one left, and finds the elements by them.
IB_FN void ib_load_words(IB_WORD* words, IbLine line, IB_GLOBAL const u32* positions, IbSortArgs args, i64 number,
                         u32 first, i32 apart, u32 end) {
  const i64 width = IB_STRIDED ? args.width : 1;
  if (IB_GATHERS && args.read_positions >= 0) {
    positions += args.read_positions + number * args.length + first;
    IB_FOR_DEPTH(k) words[k] = first + k * apart < end ? line[positions[k * apart] * width] : ib_word_of(~(IB_KEY)0);
    return;
  }
  line += first * width;
  if (first + (IB_DEPTH - 1) * apart < end) {
    IB_FOR_DEPTH(k) words[k] = line[k * apart * width];
  } else {
    IB_FOR_DEPTH(k) words[k] = first + k * apart < end ? line[k * apart * width] : ib_word_of(~(IB_KEY)0);
  }
}
