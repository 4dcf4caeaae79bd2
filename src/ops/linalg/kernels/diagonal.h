// What the diagonal of the factors says. No step of a factorisation is skipped, so a NaN or an infinity anywhere in a
// matrix reaches the diagonal.

// The product so far is fraction * 2^exponent, with 1 <= |fraction| < 2. For Cholesky's method, the exponent counts the
// pivots before the first fault.
typedef struct {
  IB_T fraction;
  i32 exponent;
  i32 faults;
} IB(IbDiagonal_);

#define IB_FIELD_OF_ONE (2 - IB(IB_LOWEST_EXPONENT_) - IB(IB_PRECISION_))

IB_FN IB(IbDiagonal_) IB(ib_diagonal_start_)(IB_T sign) {
  const IB(IbDiagonal_) diagonal = {sign, 0, 0};
  return diagonal;
}

IB_FN IB(IbDiagonal_) IB(ib_diagonal_add_)(IB(IbDiagonal_) diagonal, IB_T pivot, i32 goal) {
  diagonal.faults |= (goal == IB_GOAL_CHOLESKY ? pivot <= 0 : pivot == 0) ? IB_FAULT_SINGULAR : 0;
  diagonal.faults |= IB(ib_isfinite_)(pivot) != 0 ? 0 : IB_FAULT_FACTORS;
  if (goal == IB_GOAL_CHOLESKY && diagonal.faults == 0) ++diagonal.exponent;
  if (goal != IB_GOAL_DET && goal != IB_GOAL_SLOGDET) return diagonal;

  if (IB(ib_abs_)(pivot) < IB(ib_power_of_two_)(1 - IB_FIELD_OF_ONE)) {
    pivot *= IB(ib_power_of_two_)(IB(IB_PRECISION_));
    diagonal.exponent -= IB(IB_PRECISION_);
  }
  const IB_BITS_OF(IB_T) bits = IB(ib_bits_)(pivot);
  const IB_BITS_OF(IB_T) one = IB(ib_bits_)(1);
  const IB_BITS_OF(IB_T) product =
      IB(ib_bits_)(diagonal.fraction * IB(ib_from_bits_)((bits & ~IB(IB_INFINITY_BITS_)) | one));
  diagonal.fraction = IB(ib_from_bits_)((product & ~IB(IB_INFINITY_BITS_)) | one);
  diagonal.exponent +=
      (i32)(((bits & IB(IB_INFINITY_BITS_)) + (product & IB(IB_INFINITY_BITS_))) >> (IB(IB_PRECISION_) - 1)) -
      2 * IB_FIELD_OF_ONE;
  return diagonal;
}

// What the elements under a pivot are divided by. Under one that makes the matrix singular, they become 0.
IB_FN IB_T IB(ib_divisor_)(IB_T pivot, b8 symmetric) {
  return (symmetric != 0 ? pivot > 0 : pivot != 0) ? pivot : IB(ib_infinity_)();
}

// A pivot of Cholesky's method. One that is not positive stays as it is.
IB_FN IB_T IB(ib_root_pivot_)(IB_T element) { return element > 0 ? IB(ib_sqrt_)(element) : element; }

IB_FN IB_T IB(ib_unless_faulty_)(IB(IbDiagonal_) diagonal, IB_T value, IB_T if_singular) {
  if ((diagonal.faults & IB_FAULT_FACTORS) != 0) return IB(ib_nan_)();
  return (diagonal.faults & IB_FAULT_SINGULAR) != 0 ? if_singular : value;
}

IB_FN IB_T IB(ib_determinant_)(IB(IbDiagonal_) diagonal) {
  const i32 limit = 2 * (IB_FIELD_OF_ONE - 1);
  const i32 exponent = diagonal.exponent < -limit ? -limit : diagonal.exponent > limit ? limit : diagonal.exponent;
  // The first product is exact.
  const IB_T halfway = diagonal.fraction * IB(ib_power_of_two_)(exponent / 2);
  return IB(ib_unless_faulty_)(diagonal, halfway * IB(ib_power_of_two_)(exponent - exponent / 2), 0);
}

// An element of a solution, an inverse or a Cholesky factor, as it is stored.
IB_FN IB_T IB(ib_matrix_result_)(IB_T value, i32 faults) {
  return ib_has_no_result(faults) != 0 ? IB(ib_nan_)() : IB(ib_canonical_)(value);
}

IB_FN i32 IB(ib_solution_faults_)(IB_T value) { return IB(ib_isfinite_)(value) != 0 ? 0 : IB_FAULT_SOLUTION; }

// The condition is judged from the columns of the inverse, scaled by this so that those of a tiny matrix stay finite.
IB_FN IB_T IB(ib_probe_size_)(IB_T norm) { return norm < 1 ? norm : 1; }

// `column` is the 1-norm of one of those columns.
IB_FN i32 IB(ib_condition_faults_)(IB_T norm, IB_T column) {
  return (norm < 1 ? 1 : norm) * column <= IB(ib_power_of_two_)(IB(IB_PRECISION_) - 1) ? 0 : IB_FAULT_CONDITION;
}

#undef IB_FIELD_OF_ONE
