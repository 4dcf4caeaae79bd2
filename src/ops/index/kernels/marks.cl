// A group takes a tile of a mask, 16 bytes for each of 256 counts. It counts the bytes that are not 0, or with IB_LISTS
// lists their positions. `ends` are the counts, and for the lists their running sums.

#define IB_TILE 4096

typedef struct {
  i64 length;
} IbMarksArgs;

// A bit for each of four bytes.
IB_FN u32 ib_marks_of(u32 bytes) {
  return ((((bytes & 0x7f7f7f7fU) + 0x7f7f7f7fU) | bytes) & 0x80808080U) * 0x204081U >> 28;
}

IB_FN u32 ib_marks_at(IB_GLOBAL const u8* mask, i64 first, i64 length) {
  if (first + 16 <= length) {
    const IB_PACK(u32, 4) bytes = *(IB_GLOBAL const IB_PACK(u32, 4)*)(mask + first);
    return ib_marks_of(IB_LANE(bytes, 0)) | ib_marks_of(IB_LANE(bytes, 1)) << 4 | ib_marks_of(IB_LANE(bytes, 2)) << 8 |
           ib_marks_of(IB_LANE(bytes, 3)) << 12;
  }
  u32 marks = 0;
  for (i32 k = 0; first + k < length; ++k) marks |= (u32)(mask[first + k] != 0) << k;
  return marks;
}

IB_KERNEL ib_main(IB_GLOBAL const u8* mask, IB_GLOBAL i64* ends, IB_GLOBAL i64* positions, const IbMarksArgs args) {
  IB_BEGIN();
  IB_SHARED IbCounts table;
  IB_SHARED u16 marks[256];
  IB_SHARED u16 listed[IB_LISTS ? IB_TILE : 1];
  for (i64 tile = IB_GROUP_X; tile * IB_TILE < args.length; tile += IB_GROUPS_X) {
    IB_FOR_COUNTS(k) {
      marks[k] = (u16)ib_marks_at(mask, tile * IB_TILE + 16 * k, args.length);
      table.counts[k] = ib_count_ones(marks[k]);
    }
    ib_total_counts(&table);
#if IB_LISTS
    const i64 start = tile > 0 ? ends[tile - 1] : 0;
    const i32 count = (i32)(ends[tile] - start);
    IB_FOR_COUNTS(k) {
      u32 place = ib_counts_before(&table, k);
      for (u32 left = marks[k]; left != 0; left &= left - 1) {
        listed[place++] = (u16)(16 * k + ib_count_ones(~left & (left - 1)));
      }
    }
    IB_BARRIER();
    for (i32 k = IB_THREAD; k < count; k += IB_GROUP) positions[start + k] = tile * IB_TILE + listed[k];
#else
    if (IB_THREAD == 0) ends[tile] = ib_counts_before(&table, 255) + table.counts[255];
#endif
    IB_BARRIER();
  }
}
