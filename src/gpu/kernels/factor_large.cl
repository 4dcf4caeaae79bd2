// One matrix a group, in global memory. A piece that leaves steps to the next has at most one item a group.

IB_KERNEL ib_main(IB_FACTOR_PARAMETERS, IB_GLOBAL IB_T* scratch, IB_GLOBAL IB(IbProgress_) * kept,
                  const IbFactorArgs given) {
  IB_BEGIN();
  const IbMatrixArgs args = given.args;
  const IbPiece piece = IB_PIECE(given);
  IB_SHARED IB(IbBoard_) board;
  const i64 n = args.rows;
  IB_GLOBAL IB_T* factors = scratch + IB_GROUP_X * n * (n + 1 + (IB_WITH_STATUS ? n : 0));
  for (i64 item = piece.first_item + IB_GROUP_X; item < piece.end_item; item += IB_GROUPS_X) {
    IB(IbProgress_) progress = IB(ib_progress_start_)();
    if (piece.first_step > 0) progress = kept[IB_GROUP_X];
    progress = IB(ib_team_item_)(args, piece, progress, item, IB_GOAL, IB_WITH_STATUS, a, b,
                                 out + item * n * args.columns, factors, &board);
    if (IB_THREAD == 0) {
      if (IB_IN_PIECES) kept[IB_GROUP_X] = progress;
      ib_deliver(out, sign, status, piece, item, progress.diagonal);
    }
  }
}
