// The loops of factor.cpp for small matrices of IB_T.

#include "ops/linalg/kernels/diagonal.h"
#include "ops/linalg/kernels/eliminate.h"
#include "ops/linalg/kernels/log_determinant.h"
#include "ops/linalg/kernels/substitute.h"

/// Stores the results of which an item has one.
IB_FN void IB(deliver_)(const MatrixCall& call, i64 item, IB(IbDiagonal_) diagonal) {
  if (call.goal == IB_GOAL_DET) static_cast<IB_T*>(call.out)[item] = IB(ib_determinant_)(diagonal);
  if (call.goal == IB_GOAL_SLOGDET) {
    static_cast<IB_T*>(call.out)[item] = IB(ib_log_determinant_)(diagonal);
    static_cast<IB_T*>(call.sign)[item] = IB(ib_determinant_sign_)(diagonal);
  }
  if (call.goal == IB_GOAL_CHOLESKY) static_cast<IB_T*>(call.sign)[item] = static_cast<IB_T>(diagonal.exponent);
  if (call.status != nullptr) call.status[item] = ib_status(diagonal.faults);
}

/// Up to one matrix a lane, from `first` on.
IB_FN void IB(factor_one_vector_)(const MatrixCall& call, i32 n, i64 first, int count, IB_LANES* m, IB_LANES* origin,
                                  IB_LANES* x) {
  constexpr int lanes = sizeof(IB_LANES) / sizeof(IB_T);
  const IbMatrixArgs& args = call.args;
  const i32 goal = call.goal;
  IbStarts at[lanes];
  for (int lane = 0; lane < lanes; ++lane) at[lane] = ib_locate_matrices(args, first + (lane < count ? lane : 0));
  for (i32 i = 0; i < n; ++i) {
    for (i32 j = 0; j < n; ++j) {
      const IB_T* element = static_cast<const IB_T*>(call.a) + ib_element_offset(args.a, goal, i, j);
      IB_LANES values{};
      IB_UNROLL
      for (int lane = 0; lane < lanes; ++lane) values[lane] = element[at[lane].a];
      m[i * n + j] = values;
    }
  }

  const IB_LANES norm = call.status != nullptr ? IB(ib_one_norm_)(m, n) : IB_SPLAT(0);
  IB_LANES sign = IB_SPLAT(1);
  if (goal == IB_GOAL_CHOLESKY) {
    IB(ib_factor_cholesky_)(m, n);
  } else if (args.columns > 0 || call.status != nullptr) {
    sign = IB(ib_factor_lu_)(m, origin, n, 1);
  } else {
    sign = IB(ib_factor_lu_)(m, origin, n, 0);
  }
  IB(IbDiagonal_) diagonals[lanes];
  for (int lane = 0; lane < count; ++lane) {
    IB(IbDiagonal_) diagonal = IB(ib_diagonal_start_)(sign[lane]);
    for (i32 k = 0; k < n; ++k) diagonal = IB(ib_diagonal_add_)(diagonal, m[k * n + k][lane], goal);
    diagonals[lane] = diagonal;
  }

  for (i64 c = 0; c < args.columns; ++c) {
    for (i32 i = 0; i < n; ++i) {
      IB_LANES values{};
      if (goal == IB_GOAL_SOLVE) {
        const IB_T* column = static_cast<const IB_T*>(call.b) + c * args.b.column;
        IB_UNROLL
        for (int lane = 0; lane < lanes; ++lane) {
          values[lane] = column[at[lane].b + static_cast<i64>(origin[i][lane]) * args.b.row];
        }
      } else if (goal == IB_GOAL_INVERSE) {
        values = origin[i] == IB_SPLAT(c) ? IB_SPLAT(1) : values;
      } else if (c <= i) {
        values = m[i * n + c];
      }
      x[i] = values;
    }
    if (goal != IB_GOAL_CHOLESKY) IB(ib_substitute_)(m, x, n, goal);
    for (int lane = 0; lane < count; ++lane) {
      IB_T* column = static_cast<IB_T*>(call.out) + (first + lane) * n * args.columns + c;
      i32 faults = diagonals[lane].faults;
      for (i32 i = 0; i < n; ++i) {
        faults |= IB(ib_solution_faults_)(x[i][lane]);
        column[i * args.columns] = IB(ib_matrix_result_)(x[i][lane], faults);
      }
      diagonals[lane].faults = faults;
    }
  }

  if (call.status != nullptr) {
    IB_LANES size{};
    for (int lane = 0; lane < lanes; ++lane) size[lane] = IB(ib_probe_size_)(norm[lane]);
    for (i32 c = 0; c < n; ++c) {
      const IB_LANES column = IB(ib_probe_)(m, x, n, goal, c, size);
      for (int lane = 0; lane < count; ++lane) {
        diagonals[lane].faults |= IB(ib_condition_faults_)(norm[lane], column[lane]);
      }
    }
  }
  for (int lane = 0; lane < count; ++lane) IB(deliver_)(call, first + lane, diagonals[lane]);
}

static void IB(factor_in_lanes_)(const MatrixCall& shared, i64 first, i64 end, void* scratch) {
  // A local copy, so that the compiler knows that stores leave it alone.
  const MatrixCall call = shared;
  constexpr i64 lanes = sizeof(IB_LANES) / sizeof(IB_T);
  const auto n = static_cast<i32>(call.args.rows);
  auto* m = static_cast<IB_LANES*>(scratch);
  for (i64 item = first; item < end; item += lanes) {
    const auto count = static_cast<int>(end - item < lanes ? end - item : lanes);
    IB(factor_one_vector_)(call, n, item, count, m, m + n * n, m + n * (n + 1));
  }
}
