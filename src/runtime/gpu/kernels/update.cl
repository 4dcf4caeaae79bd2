// Runs a program in place on many members. A tile is one vector for each thread, and lies within one member.

#define IB_RESIDENT 0
#define IB_TILE (IB_GROUP * IB_VECTOR)

typedef struct {
  i64 first_tile;
  i64 count;
  i64 is_aligned;
  // In elements, from each list's pointer.
  i64 offset[IB_LIST_COUNT];
} IbMember;

typedef struct {
  IbArgs args;
  IbMember member[IB_MEMBERS];
} IbUpdate;

// IB_READ and IB_WRITTEN name the program's inputs and outputs through this.
#define IB_IN_LIST(k) (list##k + all.member[m].offset[k] + first)

IB_KERNEL ib_main(IB_LISTS const IbUpdate all) {
  IB_BEGIN();
  const IbArgs args = all.args;
  for (i64 tile = IB_GROUP_X; tile < args.tiles; tile += IB_GROUPS_X) {
    i32 m = 0;
    IB_UNROLL
    for (i32 step = IB_MEMBERS / 2; step > 0; step /= 2) m += all.member[m + step].first_tile <= tile ? step : 0;
    const i64 first = (tile - all.member[m].first_tile) * IB_TILE;
    const i64 rest = all.member[m].count - first;
    if (rest >= IB_TILE && all.member[m].is_aligned != 0) {
      ib_store(IB_WRITTEN args, ib_load(IB_READ args, ib_locate_item(args, IB_THREAD)), IB_THREAD);
    } else {
      IB_NO_UNROLL
      for (i64 element = IB_THREAD; element < rest && element < IB_TILE; element += IB_GROUP) {
        ib_store_tail(IB_READ IB_WRITTEN args, element);
      }
    }
  }
}
