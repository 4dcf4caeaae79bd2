// Sums the lists of row_lists.h. A row has args.width vectors, and a thread takes one of them down a list.
//
// A long list would keep a few threads busy for long. So all places are cut into pieces of args.lanes, a power of two,
// and a launch with IB_PIECES first sums each piece that lies within one list. Without, a thread takes IB_TARGETS
// rows of the result, which lie args.tiles apart, so that the loads of their short lists overlap.

#define IB_EACH_LANE \
  IB_UNROLL          \
  for (i32 lane = 0; lane < IB_VECTOR; ++lane)

typedef struct {
  IbState of[IB_VECTOR];
} IbStates;

// Moves in one instruction.
typedef struct __attribute__((aligned(IB_VECTOR * sizeof(IbResult)))) {
  IbResult of[IB_VECTOR];
} IbResults;

IB_FN IbCursor ib_locate_listed(IbArgs args, IB_GLOBAL const i32* lists, i32 place, i64 column) {
  return ib_locate_item(args, IB_SOURCE(lists, place) * args.width + column);
}

IB_FN IbStates ib_add_listed(IB_INPUTS IbStates states, IbArgs args, IB_GLOBAL const i32* lists, i32 first, i32 end,
                             i64 column) {
  IB_NO_UNROLL
  for (i32 place = first; place < end; place += IB_DEPTH) {
    // All loads are issued before the first value is needed.
    IbLoaded loaded[IB_DEPTH] = {0};
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      if (place + k < end) loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_listed(args, lists, place + k, column));
    }
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      if (place + k >= end) continue;
      IB_EACH_LANE states.of[lane] = ib_accumulate(states.of[lane], ib_compute(args, loaded[k], lane).IB_FIRST, 0);
    }
  }
  return states;
}

IB_FN IbGoal ib_sum_goal(void) {
  const IbGoal goal = {1, 0, IB_STATISTIC_SUM, IB_TO_ODD, 0};
  return goal;
}

// Apart, so that it takes none of the kernel's registers.
IB_COLD_FN IbResult ib_round_limbs(IbLimbs limbs) { return ib_fixed_finish(limbs, 1, ib_sum_goal()); }

// The integer path, for the rare sum that stays unsure.
IB_FN IbResult ib_redo_listed(IB_INPUTS IbArgs args, IB_GLOBAL const i32* lists, i32 first, i32 end, i64 column,
                              i32 lane) {
  i64 limbs[IB_LIMBS];
  IB_NO_UNROLL
  for (i32 k = 0; k < IB_LIMBS; ++k) limbs[k] = 0;
  IB_NO_UNROLL
  for (i32 place = first; place < end; ++place) {
    const IbCursor at = ib_shift(args, ib_locate_listed(args, lists, place, column), lane);
    ib_fixed_add_value(limbs, 1, ib_compute(args, ib_load_one(IB_PASS_INPUTS at), 0).IB_FIRST);
  }
  return ib_round_limbs(limbs);
}

IB_FN IbStates ib_start_lanes(void) {
  IbStates states;
  IB_EACH_LANE states.of[lane] = ib_start();
  return states;
}

IB_FN void ib_sum_list(IB_INPUTS IbArgs args, IB_GLOBAL const i32* lists, IB_GLOBAL const IbStates* pieces, i64 row,
                       i64 column, IB_GLOBAL IbResults* result) {
  const i32 piece = (i32)args.lanes;
  const i32 end = IB_END(lists, row);
  const i32 first = end - IB_LENGTH(lists, row);
  IbStates states = ib_start_lanes();
  IB_NO_UNROLL
  for (i32 place = first; place < end; place = (place | (piece - 1)) + 1) {
    const i32 next = (place | (piece - 1)) + 1;
    if (next - place == piece && next <= end) {
      const IbStates whole = pieces[(u32)place / (u32)piece * args.width + column];
      IB_EACH_LANE states.of[lane] = ib_merge(states.of[lane], whole.of[lane]);
    } else {
      states = ib_add_listed(IB_PASS_INPUTS states, args, lists, place, next < end ? next : end, column);
    }
  }
  IbResults sums;
  u32 unsure = 0;
  IB_EACH_LANE {
    sums.of[lane] = ib_finish(states.of[lane], ib_sum_goal());
    unsure |= (u32)ib_is_unsure(sums.of[lane]) << lane;
  }
  *result = sums;
  IB_NO_UNROLL
  for (i32 lane = 0; unsure >> lane != 0; ++lane) {
    if ((unsure >> lane & 1) != 0)
      result->of[lane] = ib_redo_listed(IB_PASS_INPUTS args, lists, first, end, column, lane);
  }
}

// One addition rounds once, and starting from +0 keeps a sum from being -0.
#define IB_PLAIN_TERMS (IB_TO_ODD ? 1 : 2)

// Sums those of a thread's lists that plain additions can. Returns a bit for each of the others.
IB_FN u32 ib_sum_short_lists(IB_INPUTS IbArgs args, IB_GLOBAL const i32* lists, i64 first_row, i64 column,
                             IB_GLOBAL IbResults* results) {
  i32 length[IB_TARGETS];
  i32 end[IB_TARGETS];
  IB_UNROLL
  for (i32 k = 0; k < IB_TARGETS; ++k) {
    const i64 row = first_row + k * args.tiles;
    length[k] = row < args.count ? IB_LENGTH(lists, row) : -1;
    end[k] = row < args.count ? IB_END(lists, row) : 0;
  }
  IbResults sums[IB_TARGETS] = {0};
  IB_NO_UNROLL
  for (i32 term = 1; term <= IB_PLAIN_TERMS; ++term) {
    IbLoaded loaded[IB_TARGETS] = {0};
    IB_UNROLL
    for (i32 k = 0; k < IB_TARGETS; ++k) {
      if (term > length[k]) continue;
      loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_listed(args, lists, end[k] - term, column));
    }
    IB_UNROLL
    for (i32 k = 0; k < IB_TARGETS; ++k) {
      if (term > length[k]) continue;
      IB_EACH_LANE sums[k].of[lane] += ib_compute(args, loaded[k], lane).IB_FIRST;
    }
  }
  u32 longer = 0;
  IB_UNROLL
  for (i32 k = 0; k < IB_TARGETS; ++k) {
    IB_EACH_LANE sums[k].of[lane] = IB_OF(ib_canonical_, IB_INPUT)(sums[k].of[lane]);
    if ((u32)length[k] <= IB_PLAIN_TERMS) results[(first_row + k * args.tiles) * args.width + column] = sums[k];
    longer |= length[k] > IB_PLAIN_TERMS ? 1U << k : 0;
  }
  return longer;
}

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL const i64* targets, IB_GLOBAL const i32* lists, IB_GLOBAL IbStates* pieces,
                  IB_GLOBAL IbResults* results, const IbArgs args) {
  IB_BEGIN();
  for (i64 item = IB_GROUP_X * IB_GROUP + IB_THREAD; item < args.items; item += IB_GROUPS_X * IB_GROUP) {
    const i64 first_row = ib_quotient(item, args.width);
    const i64 column = item - first_row * args.width;
#if IB_PIECES
    const i32 first = (i32)(first_row * args.lanes);
    const i32 end = first + (i32)args.lanes;
    if (end <= IB_LISTED(lists) && targets[IB_SOURCE(lists, first)] == targets[IB_SOURCE(lists, end - 1)]) {
      pieces[item] = ib_add_listed(IB_PASS_INPUTS ib_start_lanes(), args, lists, first, end, column);
    }
#else
    u32 longer = ib_sum_short_lists(IB_PASS_INPUTS args, lists, first_row, column, results);
    IB_NO_UNROLL
    for (i64 row = first_row; longer != 0; longer >>= 1, row += args.tiles) {
      if ((longer & 1) == 0) continue;
      ib_sum_list(IB_PASS_INPUTS args, lists, pieces, row, column, results + (row * args.width + column));
    }
#endif
  }
}
