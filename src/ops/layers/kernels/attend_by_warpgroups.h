// Attention's two products on Hopper's tensor cores. A warpgroup has 64 rows, and the four threads of a quad share two
// of them. Scores come out in the very registers from which the next instruction takes its weights. The host defines
// IB_SCORING and IB_WEIGHING, the instructions with their lists of registers.

#define IB_ROWS 2
#define IB_ROW(r) ((u32)IB_THREAD / 32 * 16 + (u32)IB_THREAD % 32 / 4 + (r) * 8)
#define IB_LEADS_ROW (IB_THREAD % 4 == 0)

#define IB_SCORES (IB_TURN / 2)
#define IB_ROW_OF_SCORE(t) ((t) / 2 % 2)
#define IB_COLUMN_OF_SCORE(t) ((u32)IB_THREAD % 4 * 2 + (t) / 4 * 8 + (t) % 2)
#define IB_TOTALS_RUN 2
#define IB_TOTALS (IB_HELD_WIDTH / 2)
#define IB_ROW_OF_TOTAL IB_ROW_OF_SCORE
#define IB_COLUMN_OF_TOTAL IB_COLUMN_OF_SCORE

#define IB_ROW_BYTES (2 * IB_HELD_WIDTH)
#define IB_PLACE(row, chunk) \
  ((row) / 64 * 64 * IB_ROW_BYTES + (chunk) / 8 * IB_SQUARE_BYTES + (row) % 64 * 128 + ((chunk) ^ (row)) % 8 * 16)

// Waits for all but the last `pending` products, of which one gives `values`.
#define IB_AWAIT_PRODUCTS(pending, values, count)                        \
  IB_PTX("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory"); \
  ib_pin<count>(values)
#define IB_PUBLISH_ROWS() IB_PTX("fence.proxy.async.shared::cta;" :: : "memory")

struct IbWeights {
  u32 pair[IB_SCORES / 2];
};

IB_FN IbWeights ib_rounded(const f32* values) {
  IbWeights weights;
  IB_FOR(p, IB_SCORES / 2) weights.pair[p] = ib_round_pair(values[2 * p], values[2 * p + 1]);
  return weights;
}

#define IB_WEIGHT(weights, t) IB_WIDEN(IB_T, (u16)((weights).pair[(t) / 2] >> (t) % 2 * 16))

IB_FN void ib_start_scores(const u8* own, const u8* other, f32* scores) {
  // Through the shuffle, the compiler knows that it is the same throughout a warp.
  const u32 a = IB_LOCAL_ADDRESS(own) + __shfl_sync(IB_WHOLE_WARP, IB_THREAD / 128, 0) * 64 * IB_ROW_BYTES;
  const u32 b = IB_LOCAL_ADDRESS(other);
  ib_pin<IB_SCORES>(scores);
  IB_PTX("wgmma.fence.sync.aligned;" :: : "memory");
  IB_FOR(k, (IB_HEAD_WIDTH + 15) / 16) {
    const u64 square = k / 4 * IB_SQUARE_BYTES / 16;
    IB_SCORING(scores, ib_operand_at(a, k % 4 * 16, 1) + square, ib_operand_at(b, k % 4 * 16, 1) + square, k);
  }
  IB_PTX("wgmma.commit_group.sync.aligned;" :: : "memory");
}

IB_FN void ib_start_weighing(IbWeights weights, const u8* other, f32* totals, f32*) {
  ib_pin<IB_TOTALS>(totals);
  IB_FOR(p, IB_SCORES / 2) IB_PTX("" : "+r"(weights.pair[p])::"memory");
  IB_PTX("wgmma.fence.sync.aligned;" :: : "memory");
  IB_FOR(k, IB_TURN / 16)
  IB_WEIGHING(totals, (weights.pair + 4 * k), ib_operand_at(IB_LOCAL_ADDRESS(other), 16 * k, 0), 1);
  IB_PTX("wgmma.commit_group.sync.aligned;" :: : "memory");
}

// A product with eight columns of ones leaves each thread the sums of both its rows, twice.
#define IB_SUMS 4

IB_FN void ib_add_weights(IbWeights weights, f32* sums, f32*) {
  const u32 ones = ib_round_pair(1.0f, 1.0f);
  IB_FOR(k, IB_TURN / 16) {
    const u32* a = weights.pair + 4 * k;
    // clang-format off
    IB_PTX("mma.sync.aligned.m16n8k16.row.col.f32." IB_PTX_TYPE "." IB_PTX_TYPE ".f32 "
           "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %8}, {%0, %1, %2, %3};"
           : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
           : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(ones));
    // clang-format on
  }
}

IB_FN void ib_share_sums(const f32* sums, f32* of_rows, f32*) { IB_FOR(r, IB_ROWS) of_rows[r] = sums[2 * r]; }

IB_FN void ib_share_peaks(f32* peaks, f32*) {
  IB_FOR(r, IB_ROWS) IB_FOR(step, 2) peaks[r] = IB_HIGHER(peaks[r], ib_shuffle_xor(peaks[r], 1 << step));
}
