// What the kernels that deliver the results of a factorisation share. IB_GOAL and IB_WITH_STATUS say which.

#define IB_LANES IB_T
#define IB_MASK b8
#define IB_SPLAT(x) ((IB_T)(x))
#define IB_MAY_HOLD(mask) 1
#define IB_LANES_ABS IB(ib_abs_)
#define IB_LANES_SQRT IB(ib_sqrt_)
#define IB_LANES_FMA IB(ib_fma_)

#define IB_SOLVES (IB_GOAL == IB_GOAL_SOLVE || IB_GOAL == IB_GOAL_INVERSE)

#define IB_FACTOR_PARAMETERS \
  IB_GLOBAL const IB_T *a, IB_GLOBAL const IB_T *b, IB_GLOBAL IB_T *out, IB_GLOBAL IB_T *sign, IB_GLOBAL u8 *status

typedef struct {
  IbMatrixArgs args;
  IbPiece piece;
} IbFactorArgs;

// Without IB_IN_PIECES, the compiler is to know that there is one piece.
#if IB_IN_PIECES
#define IB_PIECE(given) (given).piece
#else
#define IB_PIECE(given) ib_only_piece((given).args)
#endif

// Stores the results of which an item has one.
IB_FN void ib_deliver(IB_GLOBAL IB_T* out, IB_GLOBAL IB_T* sign, IB_GLOBAL u8* status, IbPiece piece, i64 item,
                      IB(IbDiagonal_) diagonal) {
  if (IB_GOAL == IB_GOAL_DET) out[item] = IB(ib_determinant_)(diagonal);
  if (IB_GOAL == IB_GOAL_CHOLESKY) sign[item] = (IB_T)diagonal.exponent;
#if IB_WITH_LOG
  out[item] = IB(ib_log_determinant_)(diagonal);
  sign[item] = IB(ib_determinant_sign_)(diagonal);
#endif
  // All other faults are the same for every column.
  if (IB_WITH_STATUS && (piece.first_column == 0 || (diagonal.faults & IB_FAULT_SOLUTION) != 0)) {
    status[item] = ib_status(diagonal.faults);
  }
}

// Element (row, column) of the right-hand side that starts at `start`.
IB_FN IB_T ib_right_side(IB_GLOBAL const IB_T* b, IbMatrices layout, i64 start, i32 row, i64 column) {
  if (IB_GOAL == IB_GOAL_INVERSE) return row == column ? 1 : 0;
  return b[start + row * layout.row + column * layout.column];
}
