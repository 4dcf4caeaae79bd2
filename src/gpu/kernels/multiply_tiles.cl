// A matrix product in square tiles. A group is IB_SIDE by IB_SIDE threads, each with IB_REACH by IB_REACH totals in
// runs of IB_RUN. Slabs of IB_SLAB steps of k pass through two local buffers in turn. With IB_CONTINUES, `out` holds
// the totals of the steps before these.

#define IB_TILE (IB_SIDE * IB_REACH)
// The padding spreads a slab's steps over the banks.
#define IB_PITCH (IB_TILE + IB_RUN)
#define IB_SHARE (IB_TILE * IB_SLAB / IB_GROUP)
#define IB_PLACE(thread, r) (((r) / IB_RUN * IB_SIDE + (thread)) * IB_RUN + (r) % IB_RUN)

// The lane'th row of a, or column of b, and the step of k that a thread's s'th share of a slab is. Neighbouring threads
// go along whichever is nearer in memory.
#define IB_SHARE_LANE(along_k, s) ((along_k) ? IB_THREAD / IB_SLAB + (s) * (IB_GROUP / IB_SLAB) : IB_THREAD % IB_TILE)
#define IB_SHARE_STEP(along_k, s) ((along_k) ? IB_THREAD % IB_SLAB : IB_THREAD / IB_TILE + (s) * (IB_GROUP / IB_TILE))

typedef IB_RUN_TYPE IbRun;
typedef struct {
  IB_T value[IB_SHARE];
} IbShare;

// `from` is the thread's first element, and `apart` the distance to its next.
IB_FN IbShare ib_fetch(IB_GLOBAL const IB_T* from, i64 apart, b8 along_k, i32 lanes, i32 steps, IB_T padding) {
  IbShare share;
  if (lanes == IB_TILE && steps == IB_SLAB) {
    IB_UNROLL
    for (i32 s = 0; s < IB_SHARE; ++s) share.value[s] = from[s * apart];
  } else {
    IB_UNROLL
    for (i32 s = 0; s < IB_SHARE; ++s) {
      share.value[s] =
          IB_SHARE_LANE(along_k, s) < lanes && IB_SHARE_STEP(along_k, s) < steps ? from[s * apart] : padding;
    }
  }
  return share;
}

IB_FN void ib_post(IB_LOCAL IbRun* slab, IbShare share, b8 along_k) {
  IB_UNROLL
  for (i32 s = 0; s < IB_SHARE; ++s) {
    ((IB_LOCAL IB_T*)slab)[IB_SHARE_STEP(along_k, s) * IB_PITCH + IB_SHARE_LANE(along_k, s)] = share.value[s];
  }
}

IB_FN void ib_take(IB_LOCAL const IbRun* slab, i32 step, i32 thread, IB_T* values) {
  IB_UNROLL
  for (i32 r = 0; r < IB_REACH; r += IB_RUN) {
    const IbRun run = slab[(step * IB_PITCH + r * IB_SIDE) / IB_RUN + thread];
    values[r] = IB_LANE(run, 0);
    values[r + 1] = IB_LANE(run, 1);
#if IB_RUN == 4
    values[r + 2] = IB_LANE(run, 2);
    values[r + 3] = IB_LANE(run, 3);
#endif
  }
}

IB_FN i32 ib_at_most(i64 count, i32 limit) { return count < limit ? (i32)count : limit; }

IB_KERNEL ib_main(IB_GLOBAL const IB_T* a, IB_GLOBAL const IB_T* b, IB_GLOBAL IB_T* out, const IbMatrixArgs args) {
  IB_BEGIN();
  IB_SHARED IbRun a_slabs[2][IB_SLAB * IB_PITCH / IB_RUN];
  IB_SHARED IbRun b_slabs[2][IB_SLAB * IB_PITCH / IB_RUN];
  const i32 x = IB_THREAD % IB_SIDE;
  const i32 y = IB_THREAD / IB_SIDE;
  const i64 across = (args.columns + IB_TILE - 1) / IB_TILE;
  const i64 tiles = (args.rows + IB_TILE - 1) / IB_TILE * across;
  const i64 a_apart = IB_A_ALONG_K ? IB_GROUP / IB_SLAB * args.a.row : IB_GROUP / IB_TILE * args.a.column;
  const i64 b_apart = IB_B_ALONG_K ? IB_GROUP / IB_SLAB * args.b.column : IB_GROUP / IB_TILE * args.b.row;

  for (i64 job = IB_GROUP_X; job < args.items * tiles; job += IB_GROUPS_X) {
    const i64 item = job / tiles;
    const i64 top = (job - item * tiles) / across * IB_TILE;
    const i64 left = (job - item * tiles) % across * IB_TILE;
    const i32 rows = ib_at_most(args.rows - top, IB_TILE);
    const i32 columns = ib_at_most(args.columns - left, IB_TILE);
    const IbStarts at = ib_locate_matrices(args, item);
    IB_GLOBAL const IB_T* next_a =
        a + at.a + (top + IB_SHARE_LANE(IB_A_ALONG_K, 0)) * args.a.row + IB_SHARE_STEP(IB_A_ALONG_K, 0) * args.a.column;
    IB_GLOBAL const IB_T* next_b = b + at.b + (left + IB_SHARE_LANE(IB_B_ALONG_K, 0)) * args.b.column +
                                   IB_SHARE_STEP(IB_B_ALONG_K, 0) * args.b.row;
    IB_T totals[IB_REACH * IB_REACH];
    IB_UNROLL
    for (i32 r = 0; r < IB_REACH * IB_REACH; ++r) {
      const i32 i = IB_PLACE(y, r / IB_REACH);
      const i32 j = IB_PLACE(x, r % IB_REACH);
      totals[r] =
          IB_CONTINUES && i < rows && j < columns ? out[(item * args.rows + top + i) * args.columns + left + j] : 0;
    }

    // Each round fetches one slab while it multiplies the one before.
    i32 side = 0;
    IB_NO_UNROLL
    for (i64 remaining = args.inner; remaining > -IB_SLAB; remaining -= IB_SLAB) {
      // The padding's product is -0, which is the one value that changes no total.
      const IbShare a_share = ib_fetch(next_a, a_apart, IB_A_ALONG_K, rows, ib_at_most(remaining, IB_SLAB), -(IB_T)0);
      const IbShare b_share = ib_fetch(next_b, b_apart, IB_B_ALONG_K, columns, ib_at_most(remaining, IB_SLAB), 0);
      next_a += IB_SLAB * args.a.column;
      next_b += IB_SLAB * args.b.row;
      if (remaining != args.inner) {
        IB_UNROLL_ORDER
        for (i32 step = 0; step < IB_SLAB; ++step) {
          IB_T a_values[IB_REACH];
          IB_T b_values[IB_REACH];
          ib_take(a_slabs[side], step, y, a_values);
          ib_take(b_slabs[side], step, x, b_values);
          IB_UNROLL
          for (i32 r = 0; r < IB_REACH * IB_REACH; ++r) {
            totals[r] = IB(ib_product_step_)(a_values[r / IB_REACH], b_values[r % IB_REACH], totals[r]);
          }
        }
      }
      side ^= 1;
      ib_post(a_slabs[side], a_share, IB_A_ALONG_K);
      ib_post(b_slabs[side], b_share, IB_B_ALONG_K);
      IB_BARRIER();
    }

    IB_GLOBAL IB_T* corner = out + (item * args.rows + top) * args.columns + left;
    IB_UNROLL
    for (i32 r = 0; r < IB_REACH * IB_REACH; ++r) {
      const i32 i = IB_PLACE(y, r / IB_REACH);
      const i32 j = IB_PLACE(x, r % IB_REACH);
      if (i < rows && j < columns) corner[i * args.columns + j] = IB(ib_product_result_)(totals[r]);
    }
  }
}
