// A matrix of any order, factored in global memory by a team of IB_TEAM_ROWS by IB_TEAM_COLUMNS threads: a group on a
// GPU, and one thread on the CPU. Each element takes the steps of eliminate.h and substitute.h, in the same order.

#define IB_TEAM (IB_TEAM_ROWS * IB_TEAM_COLUMNS)
#define IB_FOR_TEAM(i, first, end) for (i64 i = (first) + IB_THREAD; i < (end); i += IB_TEAM)
#define IB_FOR_ROWS(i, first, end) for (i64 i = (first) + IB_THREAD / IB_TEAM_COLUMNS; i < (end); i += IB_TEAM_ROWS)
#define IB_FOR_COLUMNS(j, first, end) \
  for (i64 j = (first) + IB_THREAD % IB_TEAM_COLUMNS; j < (end); j += IB_TEAM_COLUMNS)
// The steps of a piece that lie in a phase, counted from that phase's start.
#define IB_FOR_STEPS(k, phase)                                                      \
  for (i64 k = piece.first_step > (phase) * n ? piece.first_step - (phase) * n : 0; \
       k < n && (phase) * n + k < piece.end_step; ++k)
// n if the piece has that step, else 0. Empty loops rather than branches keep every barrier unconditional.
#define IB_ROWS_AT(step) (piece.first_step <= (step) && (step) < piece.end_step ? n : 0)
// Column n holds the row's place in the input.
#define IB_AT(i, j) factors[(i) * (n + 1) + (j)]

// Where the first IB_TEAM_COLUMNS threads post what they have found.
typedef struct {
  IB_T size[IB_TEAM_COLUMNS];
  i64 place[IB_TEAM_COLUMNS];
  i32 faults;
} IB(IbBoard_);

// What one piece of an item hands to the next, beside the factors.
typedef struct {
  IB(IbDiagonal_) diagonal;
  IB_T norm;
} IB(IbProgress_);

IB_FN IB(IbProgress_) IB(ib_progress_start_)(void) {
  const IB(IbProgress_) progress = {IB(ib_diagonal_start_)(1), 0};
  return progress;
}

typedef struct {
  IB_T size;
  i64 place;
} IB(IbLargest_);

// The largest of those threads' finds, and of equal ones the first.
IB_FN IB(IbLargest_) IB(ib_team_largest_)(IB_LOCAL IB(IbBoard_) * board, IB(IbLargest_) found) {
  if (IB_THREAD < IB_TEAM_COLUMNS) {
    board->size[IB_THREAD] = found.size;
    board->place[IB_THREAD] = found.place;
  }
  IB_GLOBAL_BARRIER();
  IB(IbLargest_) best = {board->size[0], board->place[0]};
  for (i32 t = 1; t < IB_TEAM_COLUMNS; ++t) {
    if (board->size[t] > best.size || (board->size[t] == best.size && board->place[t] < best.place)) {
      best.size = board->size[t];
      best.place = board->place[t];
    }
  }
  IB_GLOBAL_BARRIER();
  return best;
}

IB_FN IB_T IB(ib_column_norm_)(IB_GLOBAL const IB_T* column, i64 n, i64 pitch) {
  IB_T norm = 0;
  for (i64 i = 0; i < n; ++i) norm += IB(ib_abs_)(column[i * pitch]);
  return norm;
}

IB_FN IB_T IB(ib_team_norm_)(IB_GLOBAL const IB_T* factors, i64 n, IB_LOCAL IB(IbBoard_) * board) {
  IB(IbLargest_) found = {0, 0};
  IB_FOR_COLUMNS(j, 0, IB_THREAD < IB_TEAM_COLUMNS ? n : 0) {
    const IB_T column = IB(ib_column_norm_)(factors + j, n, n + 1);
    found.size = column > found.size ? column : found.size;
  }
  return IB(ib_team_largest_)(board, found).size;
}

// Brings the pivot to row k, and returns the row that it came from.
IB_FN i64 IB(ib_team_pivot_)(IB_GLOBAL IB_T* factors, i64 n, i64 k, IB_LOCAL IB(IbBoard_) * board) {
  IB(IbLargest_) found = {0, k};
  IB_FOR_COLUMNS(i, k, IB_THREAD < IB_TEAM_COLUMNS ? n : 0) {
    const IB_T size = IB(ib_abs_)(IB_AT(i, k));
    found.place = size > found.size ? i : found.place;
    found.size = size > found.size ? size : found.size;
  }
  const i64 row = IB(ib_team_largest_)(board, found).place;
  IB_FOR_TEAM(j, 0, n + 1) {
    const IB_T upper = IB_AT(k, j);
    IB_AT(k, j) = IB_AT(row, j);
    IB_AT(row, j) = upper;
  }
  IB_GLOBAL_BARRIER();
  return row;
}

IB_FN IB(IbDiagonal_) IB(ib_team_factor_)(IB_GLOBAL IB_T* factors, i64 n, i32 goal, IbPiece piece,
                                          IB(IbDiagonal_) diagonal, IB_LOCAL IB(IbBoard_) * board) {
  const b8 symmetric = (b8)(goal == IB_GOAL_CHOLESKY);
  IB_FOR_STEPS(k, 0) {
    const i64 row = symmetric != 0 ? k : IB(ib_team_pivot_)(factors, n, k, board);
    diagonal.fraction = row == k ? diagonal.fraction : -diagonal.fraction;
    const IB_T pivot = symmetric != 0 && IB_AT(k, k) > 0 ? IB(ib_sqrt_)(IB_AT(k, k)) : IB_AT(k, k);
    const IB_T divisor = (symmetric != 0 ? pivot > 0 : pivot != 0) ? pivot : IB(ib_infinity_)();
    diagonal = IB(ib_diagonal_add_)(diagonal, pivot, goal);
    IB_FOR_TEAM(i, k + 1, n) {
      IB_AT(i, k) /= divisor;
      if (symmetric != 0) IB_AT(k, i) = IB_AT(i, k);
    }
    IB_GLOBAL_BARRIER();
    if (IB_THREAD == 0) IB_AT(k, k) = pivot;
    IB_FOR_ROWS(i, k + 1, n) {
      const IB_T multiplier = IB_AT(i, k);
      const i64 end = symmetric != 0 ? i + 1 : n;
      IB_FOR_COLUMNS(j, k + 1, end) IB_AT(i, j) = IB(ib_fma_)(-multiplier, IB_AT(k, j), IB_AT(i, j));
    }
    IB_GLOBAL_BARRIER();
  }
  return diagonal;
}

// Finishes row k of x, and takes it out of the rows from `first` to before `end`.
IB_FN void IB(ib_team_sweep_)(IB_GLOBAL const IB_T* factors, i64 n, IB_GLOBAL IB_T* x, i64 pitch, i64 columns, i64 k,
                              b8 divides, i64 first, i64 end) {
  const IB_T pivot = IB_AT(k, k);
  IB_FOR_TEAM(c, 0, divides != 0 ? columns : 0) x[k * pitch + c] /= pivot;
  IB_GLOBAL_BARRIER();
  IB_FOR_ROWS(i, first, end) {
    const IB_T factor = IB_AT(i, k);
    IB_FOR_COLUMNS(c, 0, columns) x[i * pitch + c] = IB(ib_fma_)(-factor, x[k * pitch + c], x[i * pitch + c]);
  }
  IB_GLOBAL_BARRIER();
}

// Forwards in `phase`, and backwards in the next.
IB_FN void IB(ib_team_substitute_)(IB_GLOBAL const IB_T* factors, i64 n, IB_GLOBAL IB_T* x, i64 pitch, i64 columns,
                                   i32 goal, IbPiece piece, i32 phase) {
  IB_GLOBAL_BARRIER();
  IB_FOR_STEPS(k, phase) IB(ib_team_sweep_)(factors, n, x, pitch, columns, k, (b8)(goal == IB_GOAL_CHOLESKY), k + 1, n);
  IB_FOR_STEPS(k, phase + 1) IB(ib_team_sweep_)(factors, n, x, pitch, columns, n - 1 - k, 1, 0, n - 1 - k);
}

// A piece of one item, on its way from its input to its results; `out` is the item's own. `factors` has room for n rows
// of n + 1 values, and with a status for n * n more. The faults of the diagonal that it returns are the team's.
IB_FN IB(IbProgress_) IB(ib_team_item_)(IbMatrixArgs args, IbPiece piece, IB(IbProgress_) progress, i64 item, i32 goal,
                                        b8 with_status, IB_GLOBAL const IB_T* a, IB_GLOBAL const IB_T* b,
                                        IB_GLOBAL IB_T* out, IB_GLOBAL IB_T* factors, IB_LOCAL IB(IbBoard_) * board) {
  const i64 n = args.rows;
  const i64 pitch = args.columns;
  const IbStarts at = ib_locate_matrices(args, item);
  IB_FOR_ROWS(i, 0, IB_ROWS_AT(0)) {
    IB_FOR_COLUMNS(j, 0, n + 1) IB_AT(i, j) = j < n ? a[at.a + ib_element_offset(args.a, goal, i, j)] : (IB_T)i;
  }
  if (IB_THREAD == 0) board->faults = 0;
  IB_GLOBAL_BARRIER();
  const IB_T norm = progress.norm + (with_status != 0 ? IB(ib_team_norm_)(factors, IB_ROWS_AT(0), board) : 0);
  IB(IbDiagonal_) diagonal = IB(ib_team_factor_)(factors, n, goal, piece, progress.diagonal, board);

  if (goal == IB_GOAL_SOLVE || goal == IB_GOAL_INVERSE) {
    IB_FOR_ROWS(i, 0, IB_ROWS_AT(n)) {
      const i64 origin = (i64)IB_AT(i, n);
      IB_FOR_COLUMNS(c, piece.first_column, piece.end_column) {
        out[i * pitch + c] =
            goal == IB_GOAL_SOLVE ? b[at.b + origin * args.b.row + c * args.b.column] : (IB_T)(origin == c ? 1 : 0);
      }
    }
    IB(ib_team_substitute_)(factors, n, out + piece.first_column, pitch, piece.end_column - piece.first_column, goal,
                            piece, 1);
  }
  i32 faults = 0;
  IB_FOR_ROWS(i, 0, IB_ROWS_AT(3 * n - 1)) {
    IB_FOR_COLUMNS(c, piece.first_column, piece.end_column) {
      const IB_T value = goal != IB_GOAL_CHOLESKY ? out[i * pitch + c] : c <= i ? IB_AT(i, c) : 0;
      faults |= IB(ib_solution_faults_)(value);
      out[i * pitch + c] = IB(ib_matrix_result_)(value, diagonal.faults);
    }
  }

  if (with_status != 0) {
    IB_GLOBAL IB_T* inverse = factors + n * (n + 1);
    IB_FOR_ROWS(i, 0, IB_ROWS_AT(3 * n)) {
      IB_FOR_COLUMNS(c, 0, n) inverse[i * n + c] = i == c ? IB(ib_probe_size_)(norm) : 0;
    }
    IB(ib_team_substitute_)(factors, n, inverse, n, n, goal, piece, 3);
    IB_FOR_TEAM(c, 0, IB_ROWS_AT(5 * n - 1))
    faults |= IB(ib_condition_faults_)(norm, IB(ib_column_norm_)(inverse + c, n, n));
  }
  if (faults != 0) IB_FETCH_OR_32(&board->faults, faults);
  IB_GLOBAL_BARRIER();
  diagonal.faults |= board->faults;
  IB_GLOBAL_BARRIER();
  const IB(IbProgress_) reached = {diagonal, norm};
  return reached;
}

#undef IB_AT
#undef IB_FOR_STEPS
#undef IB_ROWS_AT
#undef IB_FOR_COLUMNS
#undef IB_FOR_ROWS
#undef IB_FOR_TEAM
#undef IB_TEAM
