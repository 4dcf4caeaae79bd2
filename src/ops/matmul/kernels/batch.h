// A GPU divides 32 bits several times faster.
IB_FN i64 ib_quotient(i64 a, i64 b) { return (a | b) >> 32 == 0 ? (i64)((u32)a / (u32)b) : a / b; }

typedef struct {
  i64 a;
  i64 b;
} IbStarts;

// Where an item's two matrices start.
IB_FN IbStarts ib_locate_matrices(IbMatrixArgs args, i64 item) {
  IbStarts at = {args.a.offset, args.b.offset};
  if (args.rank > 1) {
    IB_UNROLL
    for (i32 axis = IB_MAX_BATCH_AXES - 1; axis > 0; --axis) {
      if (axis >= args.rank) continue;
      const i64 rest = ib_quotient(item, args.extent[axis]);
      at.a += (item - rest * args.extent[axis]) * args.a.batch[axis];
      at.b += (item - rest * args.extent[axis]) * args.b.batch[axis];
      item = rest;
    }
  }
  at.a += item * args.a.batch[0];
  at.b += item * args.b.batch[0];
  return at;
}

IB_FN i32 ib_at_most(i64 count, i32 limit) { return count < limit ? (i32)count : limit; }
