// Brings rows to local memory. A group's own rows, of queries or else of keys, stay there. The others pass through a
// ring of IB_STAGES stages, IB_TURN at a time, together with what else is known of them.
// Needs: ops/random/kernels/philox.h

#define IB_OWNS_KEYS (IB_GOAL == IB_OF_KEYS)
#define IB_CHUNK (16 / (i32)sizeof(IB_T))
#define IB_ROW_CHUNKS (IB_HELD_WIDTH / IB_CHUNK)
#define IB_TURN_BYTES (IB_TURN * IB_ROW_BYTES)
#define IB_OWN_BYTES (IB_OWN_ROWS * IB_ROW_BYTES)
// A bit for each score says whether dropout keeps it. A word has 32 keys of one query.
#define IB_QUERY_WORDS ((IB_OWNS_KEYS ? IB_OWN_ROWS : IB_TURN) / 32)
#define IB_TURN_WORDS (IB_OWN_ROWS * IB_TURN / 32)

// The first of each pair are queries or keys. The second are the output's gradients, or values.
typedef struct {
  u8 own[IB_GOAL == IB_OF_OUTPUT ? 1 : 2][IB_OWN_BYTES];
  u8 others[IB_STAGES][2][IB_TURN_BYTES];
  f32 statistics[IB_STAGES][3][IB_TURN];
  u32 kept[IB_STAGES][IB_TURN_WORDS];
  f32 board[IB_BOARD_FLOATS];
} IbHeld;

typedef struct {
  IB_GLOBAL const IB_T* first;
  i64 stride;
  i32 count;
} IbRows;

// One group's work: a block of one head's own rows.
typedef struct {
  i64 head;
  i32 top;
  IbRows own[2];
  IbRows others[2];
  // Each query's peak, inverse total and effect.
  IB_GLOBAL const f32* statistics[3];
  IB_GLOBAL const IB_MASK* mask;
} IbUnit;

// Without `is_there`, it gives zeros.
IB_FN void ib_fetch(IB_LOCAL void* to, IB_GLOBAL const void* from, i32 bytes, bool is_there) {
#if IB_ASYNC
  // clang-format off
  if (bytes == 16) {
    IB_PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(IB_LOCAL_ADDRESS(to)), "l"(from), "r"(is_there ? 16 : 0) : "memory");
  } else {
    IB_PTX("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(IB_LOCAL_ADDRESS(to)), "l"(from), "r"(is_there ? 4 : 0) : "memory");
  }
  // clang-format on
#else
  IB_FOR(word, bytes / 4)((IB_LOCAL u32*)to)[word] = is_there ? ((IB_GLOBAL const u32*)from)[word] : 0;
#endif
}

IB_FN void ib_fetch_rows(IB_LOCAL u8* to, IbRows rows, i32 top, i32 count) {
  const u32 chunk = (u32)IB_THREAD % IB_ROW_CHUNKS;
  const u32 row = (u32)IB_THREAD / IB_ROW_CHUNKS;
  const i32 left = IB_HEAD_WIDTH == IB_HELD_WIDTH || chunk < IB_HEAD_WIDTH / IB_CHUNK ? rows.count - top - (i32)row : 0;
  IB_GLOBAL const IB_T* from = rows.first + (i32)(top + row) * rows.stride + chunk * IB_CHUNK;
  IB_FOR(s, count * IB_ROW_CHUNKS / IB_GROUP) {
    const i32 below = s * (IB_GROUP / IB_ROW_CHUNKS);
    ib_fetch(to + IB_PLACE(row + below, chunk), from + below * rows.stride, 16, below < left);
  }
}

// Of 32 neighbouring scores, from the one with this number on.
IB_FN u32 ib_kept_bits(IbAttendArgs args, u64 first) {
  u64 bits = 0;
  IB_UNROLL_ORDER
  for (i32 b = 0; b < (IB_KEYS_IN_FOURS ? 8 : 9); ++b) {
    const IbBlock block = ib_philox((u64)args.dropout_key, first / 4 + b, 0, IB_PURPOSE_BITS);
    IB_FOR(lane, 4) {
      if (ib_block_word_u32(block, lane) >= (u32)args.threshold) bits |= (u64)1 << (4 * b + lane);
    }
  }
  return (u32)(IB_KEYS_IN_FOURS ? bits : bits >> first % 4);
}

// Sends the turn that starts at `first` on its way, if that is before `end`. The search for peaks needs keys alone.
IB_FN void ib_fetch_turn(IbAttendArgs args, IB_LOCAL IbHeld* held, const IbUnit* unit, i32 first, i32 end,
                         bool is_whole) {
  const u32 stage = (u32)first / IB_TURN % IB_STAGES;
  if (first < end) {
    IB_FOR(k, is_whole ? 2 : 1) ib_fetch_rows(held->others[stage][k], unit->others[k], first, IB_TURN);
    if (IB_OWNS_KEYS && IB_THREAD < IB_TURN) {
      const i32 query = first + IB_THREAD;
      IB_FOR(k, 3)
      ib_fetch(&held->statistics[stage][k][IB_THREAD], unit->statistics[k] + query, 4, query < args.queries);
    }
    if (IB_DROPS && is_whole && (IB_TURN_WORDS == IB_GROUP || IB_THREAD < IB_TURN_WORDS)) {
      const i64 query = (IB_OWNS_KEYS ? first : unit->top) + (u32)IB_THREAD / IB_QUERY_WORDS;
      const i64 key = (IB_OWNS_KEYS ? unit->top : first) + (u32)IB_THREAD % IB_QUERY_WORDS * 32;
      // Padding counts as kept, so that it stays -0.
      const i32 others = unit->others[0].count - (i32)(IB_OWNS_KEYS ? query : key);
      const u32 padding = others <= 0 ? ~0U : IB_OWNS_KEYS || others >= 32 ? 0 : ~0U << others;
      held->kept[stage][IB_THREAD] =
          padding | ib_kept_bits(args, (unit->head * args.queries + query) * args.keys + key);
    }
  }
#if IB_ASYNC
  IB_PTX("cp.async.commit_group;");
#endif
}

// Waits for the oldest turn on its way. All have then finished with the one before it.
IB_FN void ib_await_turn(void) {
#if IB_ASYNC
  IB_PTX("cp.async.wait_group %0;" ::"n"(IB_STAGES - 2) : "memory");
#endif
  IB_PUBLISH_ROWS();
  IB_BARRIER();
}

IB_FN void ib_start_turns(IbAttendArgs args, IB_LOCAL IbHeld* held, const IbUnit* unit, i32 first, i32 end,
                          bool is_whole) {
  IB_BARRIER();
  IB_NO_UNROLL
  for (i32 k = 0; k < IB_STAGES - 1; ++k) ib_fetch_turn(args, held, unit, first + k * IB_TURN, end, is_whole);
}
