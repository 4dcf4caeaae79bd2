// A bin of two f64, the second of which takes the rounding errors of the first. An atomic addition gives the old value,
// and so its own error. It follows certified_sum.h on two levels.

// Returns whether the bin still holds its sum exactly, or else the NaN or infinity that the sum is.
IB_FN b8 ib_add_to_floats(IB_GLOBAL f64* bin, f64 x) {
  const f64 high = IB_FETCH_ADD_F64(bin, x);
  const f64 error = ib_sum_error_f64(high, x, high + x);
  if (error == 0) return 1;
  if (ib_isfinite_f64(error) == 0) return (b8)(ib_isfinite_f64(high) == 0 || ib_isfinite_f64(x) == 0);
  const f64 low = IB_FETCH_ADD_F64(bin + 1, error);
  return (b8)(ib_sum_error_f64(low, error, low + error) == 0);
}

IB_FN IB_INPUT ib_round_floats(f64 high, f64 low) {
  return IB_OF(ib_canonical_, IB_INPUT)(ib_round_pair(high, low, IB_TO_ODD));
}
