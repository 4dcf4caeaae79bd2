// Factors a panel of Cholesky's method, which needs no pivots, so that many groups can share it. Each factors the block
// on the diagonal, beside rows of its own from under it, with a row to a thread. Rows are stored transposed too. The
// last group to have read the diagonal block stores it.
//
// Each step waits for the one before, so every branch and every instruction that must be fetched is time lost. Hence
// the steps are a loop, in which each row shifts to the left, and all threads do the same.

#define IB_OWN_ROWS (IB_GROUP - IB_BLOCK)
#define IB_FOR_COLUMNS(j, first) IB_UNROLL_ORDER for (i32 j = (first); j < IB_BLOCK; ++j)
#define IB_PAIR_OF(type) IB_PACK(type, 2)
typedef IB_PAIR_OF(IB_T) IbPair;

// What the diagonal block tells all rows at one step: the column under the pivot, and the pivot.
typedef struct __attribute__((aligned(16))) {
  IB_T under[IB_BLOCK];
  IB_T pivot;
} IbNotice;

// Threads with no use for a root or a quotient take it of 1, which is never slow.
IB_FN IB_T ib_pivot_from(IB_T element, b8 is_wanted) {
  const IB_T root = IB(ib_sqrt_)(is_wanted != 0 && element > 0 ? element : 1);
  return element > 0 ? root : element;
}

// Returns the factor of a row that lies `depth` under the pivot.
IB_FN IB_T ib_step(IB_LOCAL IbNotice* notice, IB_T* row, i32 depth) {
  const IB_T factor = (depth > 0 ? row[0] : 1) / IB(ib_divisor_)(notice->pivot, 1);
  if (IB_THREAD < IB_BLOCK) notice->under[(depth - 1) & (IB_BLOCK - 1)] = factor;
  const IB_T next = ib_pivot_from(IB(ib_fma_)(-factor, factor, row[1]), (b8)(depth == 1));
  if (depth == 1) notice[1].pivot = next;
  IB_BARRIER();
  IB_FOR_COLUMNS(j, 1) row[j - 1] = IB(ib_fma_)(-factor, notice->under[j - 1], row[j]);
  return factor;
}

IB_KERNEL ib_main(IB_GLOBAL IB_T* work, IB_GLOBAL IbFindings* findings, const IbPanelArgs given) {
  IB_BEGIN();
  IB_SHARED IbNotice notices[IB_BLOCK + 1];
  IB_SHARED i32 arrival;
  const IbWorkspace space = given.space;
  const i32 height = (i32)(space.order - given.top);
  const i32 count = (i32)given.count;
  const i32 parts = height > IB_GROUP ? (height - IB_BLOCK - 1) / IB_OWN_ROWS + 1 : 1;
  for (i64 number = IB_GROUP_X; number < space.items * parts; number += IB_GROUPS_X) {
    const i64 item = (u32)number / (u32)parts;
    const i32 i = IB_THREAD + (IB_THREAD < IB_BLOCK ? 0 : (i32)(number - item * parts) * IB_OWN_ROWS);
    const b8 stores = (b8)(i >= IB_BLOCK && i < height);
    IB_GLOBAL IB_T* corner = work + ib_workspace_offset(space, item, given.top, given.top);
    // What lies beyond the matrix repeats its last row or column, and is never stored.
    IB_GLOBAL IB_T* in_column = corner + (i < height ? i : height - 1);
    IB_GLOBAL IbPair* in_row = (IB_GLOBAL IbPair*)(corner + (stores != 0 ? i : 0) * space.pitch);
    IB_T row[IB_BLOCK];
    IB_FOR_COLUMNS(j, 0) row[j] = in_column[(j < count ? j : count - 1) * space.pitch];
    if (i == 0) notices[0].pivot = ib_pivot_from(row[0], 1);
    IB_GLOBAL_BARRIER();
    if (IB_THREAD == IB_GROUP - 1) {
      IB_DEVICE_FENCE();
      arrival = IB_FETCH_ADD_32(&findings[item].arrivals, 1);
    }

    i32 depth = i;
    IB_NO_UNROLL
    for (IB_LOCAL IbNotice* notice = notices; notice < notices + count; notice += 2, depth -= 2) {
      IbPair pair;
      IB_LANE(pair, 0) = ib_step(notice, row, depth);
      IB_LANE(pair, 1) = ib_step(notice + 1, row, depth - 1);
      if (stores != 0) {
        in_column[0] = IB_LANE(pair, 0);
        in_column[space.pitch] = IB_LANE(pair, 1);
        *in_row++ = pair;
        in_column += 2 * space.pitch;
      }
    }

    if (arrival == parts - 1) {
      IB_FOR_SHARE(s) {
        const i32 k = IB_MINOR(s) < IB_MAJOR(s) ? IB_MINOR(s) : IB_MAJOR(s);
        const i32 other = IB_MINOR(s) + IB_MAJOR(s) - k;
        if (other >= count) continue;
        corner[IB_MAJOR(s) * space.pitch + IB_MINOR(s)] =
            other == k ? notices[k].pivot : notices[k].under[other - k - 1];
      }
      if (i == 0) {
        IB(IbDiagonal_) diagonal = findings[item].diagonal;
        for (i32 k = 0; k < count; ++k) diagonal = IB(ib_diagonal_add_)(diagonal, notices[k].pivot, IB_GOAL_CHOLESKY);
        findings[item].diagonal = diagonal;
        findings[item].arrivals = 0;
      }
    }
    IB_BARRIER();
  }
}
