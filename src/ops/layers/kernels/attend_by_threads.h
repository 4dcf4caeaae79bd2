// Attention's two products in f32, as chains. Sixteen threads share each row, and pass its weights through a board.

#define IB_DOWN (IB_GROUP / 16)
#define IB_ROWS (IB_OWN_ROWS / IB_DOWN)
// Of four neighbouring threads, two and two read the same vector of each operand.
#define IB_X ((u32)IB_THREAD / 2 % 16)
#define IB_ROW(r) ((u32)IB_THREAD / 32 * 2 + (u32)IB_THREAD % 2 + (r) * IB_DOWN)
#define IB_LEADS_ROW (IB_X == 0)

#define IB_SCORES (4 * IB_ROWS)
#define IB_ROW_OF_SCORE(t) ((t) % IB_ROWS)
#define IB_COLUMN_OF_SCORE(t) (IB_X + (t) / IB_ROWS * 16)
#define IB_TOTALS_RUN 4
#define IB_TOTALS (IB_ROWS * IB_HELD_WIDTH / 16)
#define IB_ROW_OF_TOTAL(t) ((t) / 4 % IB_ROWS)
#define IB_COLUMN_OF_TOTAL(t) (4 * IB_X + (t) / (4 * IB_ROWS) * 64 + (t) % 4)

// The padding spreads rows over the banks.
#define IB_ROW_BYTES (4 * IB_HELD_WIDTH + 16)
#define IB_PLACE(row, chunk) ((row) * IB_ROW_BYTES + (chunk) * 16)
#define IB_BOARD_PITCH (IB_TURN + 16)

// Products are done when their functions return.
#define IB_AWAIT_PRODUCTS(pending, values, count)
#define IB_PUBLISH_ROWS()
#ifdef IB_SHUFFLE_WIDTH
#define IB_ROW_BARRIER() __syncwarp()
#define IB_UNROLL_TWICE _Pragma("unroll 2")
#else
#define IB_ROW_BARRIER() IB_BARRIER()
#define IB_UNROLL_TWICE IB_NO_UNROLL
#endif

IB_NEIGHBOURS(IbFour, f32, 4);

IB_FN IbFour ib_four_at(IB_LOCAL const void* place) {
  IbFour four;
  four.whole = ((IB_LOCAL const IbFour*)place)->whole;
  return four;
}

typedef struct {
  f32 value[IB_SCORES];
} IbWeights;

IB_FN IbWeights ib_rounded(const f32* values) {
  IbWeights weights;
  IB_FOR(t, IB_SCORES) weights.value[t] = values[t];
  return weights;
}

#define IB_WEIGHT(weights, t) (weights).value[t]

IB_FN void ib_start_scores(IB_LOCAL const u8* own, IB_LOCAL const u8* other, f32* scores) {
  IB_FOR(t, IB_SCORES) scores[t] = 0;
  IB_UNROLL_TWICE
  for (i32 chunk = 0; chunk < IB_HEAD_WIDTH / 4; ++chunk) {
    IbFour a[IB_ROWS];
    IbFour b[4];
    IB_FOR(r, IB_ROWS) a[r] = ib_four_at(own + IB_PLACE(IB_ROW(r), chunk));
    IB_FOR(c, 4) b[c] = ib_four_at(other + IB_PLACE(IB_COLUMN_OF_SCORE(c * IB_ROWS), chunk));
    IB_FOR(k, 4) IB_FOR(t, IB_SCORES) {
      scores[t] = ib_fma_f32(a[IB_ROW_OF_SCORE(t)].value[k], b[t / IB_ROWS].value[k], scores[t]);
    }
  }
}

IB_FN void ib_post(IbWeights weights, IB_LOCAL f32* board) {
  IB_ROW_BARRIER();
  IB_FOR(t, IB_SCORES) board[IB_ROW(IB_ROW_OF_SCORE(t)) * IB_BOARD_PITCH + IB_COLUMN_OF_SCORE(t)] = weights.value[t];
  IB_ROW_BARRIER();
}

IB_FN void ib_start_weighing(IbWeights weights, IB_LOCAL const u8* other, f32* totals, IB_LOCAL f32* board) {
  ib_post(weights, board);
  IB_UNROLL_TWICE
  for (i32 first = 0; first < IB_TURN; first += 4) {
    IbFour a[IB_ROWS];
    IB_FOR(r, IB_ROWS) a[r] = ib_four_at(board + IB_ROW(r) * IB_BOARD_PITCH + first);
    IB_FOR(k, 4) IB_FOR(run, IB_HELD_WIDTH / 64) {
      const IbFour b = ib_four_at(other + IB_PLACE(first + k, IB_X + 16 * run));
      f32* part = totals + 4 * IB_ROWS * run;
      IB_FOR(t, 4 * IB_ROWS) part[t] = ib_fma_f32(a[t / 4].value[k], b.value[t % 4], part[t]);
    }
  }
}

// Each thread keeps the sum of one of its rows.
#define IB_SUMS 1

IB_FN void ib_add_weights(IbWeights weights, f32* sums, IB_LOCAL f32* board) {
  ib_post(weights, board);
  IB_FOR(run, IB_TURN / 4) {
    const IbFour four = ib_four_at(board + IB_ROW(IB_X % IB_ROWS) * IB_BOARD_PITCH + 4 * run);
    IB_FOR(k, 4) sums[0] += four.value[k];
  }
}

IB_FN void ib_share_sums(const f32* sums, f32* of_rows, IB_LOCAL f32* board) {
  IB_ROW_BARRIER();
  if (IB_X < IB_ROWS) board[IB_ROW(IB_X) * IB_BOARD_PITCH] = sums[0];
  IB_ROW_BARRIER();
  IB_FOR(r, IB_ROWS) of_rows[r] = board[IB_ROW(r) * IB_BOARD_PITCH];
}

IB_FN void ib_share_peaks(f32* peaks, IB_LOCAL f32* board) {
  IB_ROW_BARRIER();
  IB_FOR(r, IB_ROWS) board[IB_ROW(r) * IB_BOARD_PITCH + IB_X] = peaks[r];
  IB_ROW_BARRIER();
  IB_FOR(r, IB_ROWS) IB_FOR(x, 16) peaks[r] = IB_HIGHER(peaks[r], board[IB_ROW(r) * IB_BOARD_PITCH + x]);
}
