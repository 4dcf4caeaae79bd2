// Stores what the table of tabulate.cl holds for each element. An item is IB_VECTOR neighbouring elements.

// Moves in one instruction.
typedef struct __attribute__((aligned(2 * IB_VECTOR))) {
  u16 of[IB_VECTOR];
} IbEntries;

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL const u16* IB_RESTRICT table, IB_GLOBAL IbEntries* IB_RESTRICT out,
                  const IbArgs args) {
  IB_BEGIN();
  for (i64 first = IB_GROUP_X * (IB_GROUP * IB_DEPTH) + IB_THREAD; first < args.items;
       first += IB_GROUPS_X * (IB_GROUP * IB_DEPTH)) {
    // Past the end, the first item is loaded again and left out below.
    IbLoaded loaded[IB_DEPTH];
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      const i64 item = first + k * IB_GROUP;
      loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_item(args, item < args.items ? item : first));
    }
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      IbEntries entries;
      IB_UNROLL
      for (i32 lane = 0; lane < IB_VECTOR; ++lane) entries.of[lane] = table[(u16)loaded[k].in0[lane]];
      if (first + k * IB_GROUP < args.items) out[first + k * IB_GROUP] = entries;
    }
  }
}
