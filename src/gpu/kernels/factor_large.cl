// One matrix a group, in global memory.

IB_KERNEL ib_main(IB_FACTOR_PARAMETERS, IB_GLOBAL IB_T* scratch, const IbMatrixArgs args) {
  IB_BEGIN();
  IB_SHARED IB(IbBoard_) board;
  const i64 n = args.rows;
  IB_GLOBAL IB_T* factors = scratch + IB_GROUP_X * n * (n + 1 + (IB_WITH_STATUS ? n : 0));
  for (i64 item = IB_GROUP_X; item < args.items; item += IB_GROUPS_X) {
    const IB(IbDiagonal_) diagonal =
        IB(ib_team_item_)(args, item, IB_GOAL, IB_WITH_STATUS, a, b, out + item * n * args.columns, factors, &board);
    if (IB_THREAD == 0) ib_deliver(out, sign, status, item, diagonal);
  }
}
