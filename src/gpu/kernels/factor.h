// What the three factorisation kernels share. IB_GOAL and IB_WITH_STATUS say what they deliver.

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

// Stores the results of which an item has one.
IB_FN void ib_deliver(IB_GLOBAL IB_T* out, IB_GLOBAL IB_T* sign, IB_GLOBAL u8* status, i64 item,
                      IB(IbDiagonal_) diagonal) {
  if (IB_GOAL == IB_GOAL_DET) out[item] = IB(ib_determinant_)(diagonal);
#if IB_WITH_LOG
  out[item] = IB(ib_log_determinant_)(diagonal);
  sign[item] = IB(ib_determinant_sign_)(diagonal);
#endif
  if (IB_WITH_STATUS) status[item] = ib_status(diagonal.faults);
}

// Element (row, column) of the right-hand side that starts at `start`.
IB_FN IB_T ib_right_side(IB_GLOBAL const IB_T* b, IbMatrices layout, i64 start, i32 row, i64 column) {
  if (IB_GOAL == IB_GOAL_INVERSE) return row == column ? 1 : 0;
  return b[start + row * layout.row + column * layout.column];
}
