// Elementwise functions that are short compositions.

#include <bit>
#include <numbers>

#include "ops/composed/common.hpp"

namespace isobit {
namespace {

Array own_array(std::string_view caller, const Operand& x) {
  return as_array(caller, x, common_type({&x, 1}), common_device(caller, {&x, 1}));
}

/// In their common type, or the narrowest float that holds that; or else `least`.
std::pair<Array, Array> as_float_pair(std::string_view caller, const Operand& a, const Operand& b,
                                      DType least = DType::f16) {
  const std::array operands{a, b};
  const DType common = common_type(operands);
  const DType dtype = is_float(common) ? common : promote_types(common, least);
  const Device device = common_device(caller, operands);
  return {as_bound(caller, a, dtype, device), as_bound(caller, b, dtype, device)};
}

/// The same bits in another type of that size.
Array retyped(const Array& array, DType dtype) {
  if (recipe_of(*array.node()).op != Op::scalar) eval(array);
  return make_array(array.device(), dtype, array.shape(), recipe_of(*array.node()));
}

Array words_in(const Array& floats) {
  const std::size_t bytes = item_size(floats.dtype());
  return retyped(floats, bytes == 2 ? DType::u16 : bytes == 4 ? DType::u32 : DType::u64);
}

}  // namespace

Array round(const Operand& x, int decimals) {
  if (decimals == 0) return round(x);
  Array values = own_array("round", x);
  if (decimals > 0 && !is_float(values.dtype())) return values;
  double scale = 1;
  for (int k = std::abs(std::clamp(decimals, -309, 309)); k > 0; --k) scale *= 10;
  const Array wide = astype(values, working_float_type(values.dtype()));
  const Array factor = as_bound("round", scale, wide.dtype(), wide.device());
  const Array whole = round(decimals > 0 ? wide * factor : wide / factor);
  const Array rounded =
      decimals > 0 ? where(isfinite(whole), whole / factor, wide) : where(whole == 0, whole, whole * factor);
  return astype(rounded, values.dtype());
}

Array trunc(const Operand& x) { return where(less(x, 0), ceil(x), floor(x)); }

Array reciprocal(const Operand& x) {
  const Array values = own_array("reciprocal", x);
  return is_float(values.dtype()) ? 1 / values : where(abs(values) == 1, values, false);
}

Array logaddexp(const Operand& a, const Operand& b) {
  const auto [first, second] = as_float_pair("logaddexp", a, b);
  const Array x = astype(first, working_float_type(first.dtype()));
  const Array y = astype(second, x.dtype());
  // Equal infinities have no difference.
  return astype(maximum(x, y) + where(x == y, std::numbers::ln2, log1p(exp(-abs(x - y)))), first.dtype());
}

Array nan_to_num(const Array& x, double for_nan, std::optional<double> for_infinity,
                 std::optional<double> for_minus_infinity) {
  if (!is_float(x.dtype())) return x;
  const Array largest = make_constant(x.device(), x.dtype(), {}, infinity_bits(x.dtype()) - 1);
  const Operand high = for_infinity ? Operand(*for_infinity) : largest;
  const Operand low = for_minus_infinity ? Operand(*for_minus_infinity) : -largest;
  return where(isnan(x), for_nan, where(x == real_infinity, high, where(x == -real_infinity, low, x)));
}

Array isclose(const Operand& a, const Operand& b, double relative, double absolute, bool equal_nan) {
  const auto [x, y] = as_float_pair("isclose", a, b, DType::f64);
  const Array is_near = ((abs(x - y) <= absolute + relative * abs(y)) & isfinite(y)) | (x == y);
  return equal_nan ? is_near | (isnan(x) & isnan(y)) : is_near;
}

Array allclose(const Operand& a, const Operand& b, double relative, double absolute, bool equal_nan) {
  return all(isclose(a, b, relative, absolute, equal_nan));
}

Array signbit(const Operand& x) {
  const Array values = own_array("signbit", x);
  return is_float(values.dtype()) ? words_in(values) >= sign_bit(values.dtype()) : values < 0;
}

Array copysign(const Operand& magnitude, const Operand& sign_source) {
  const auto [x, y] = as_float_pair("copysign", magnitude, sign_source);
  const std::uint64_t bit = sign_bit(x.dtype());
  return retyped((words_in(x) & (bit - 1)) | (words_in(y) & bit), x.dtype());
}

Array nextafter(const Operand& from, const Operand& toward) {
  const auto [x, y] = as_float_pair("nextafter", from, toward);
  const Array word = words_in(x);
  const Array goal = words_in(y);
  const Array stepped = where(x == 0, (goal & sign_bit(x.dtype())) | 1, where((x < y) == (x > 0), word + 1, word - 1));
  return retyped(where(isnan(x) | isnan(y), nan_bits(x.dtype()), where(x == y, goal, stepped)), x.dtype());
}

IB_FUNCTIONS(floats, "elementwise") {
  rows.add([](const Operand& x, int decimals) { return round(x, decimals); }, "round(a, /, decimals=0, out=None)",
           "Rounds to the nearest integer, ties to even. With `decimals` it scales, rounds and scales back, as NumPy "
           "does.",
           "decimals: a, 2")
      .also("around rint")
      .method();
  rows.add(trunc, "trunc(x, /, out=None)", "Rounds toward 0.", "float32: a").also("fix");
  rows.add(reciprocal, "reciprocal(x, /, out=None)", "`1 / x`, in the type of `x`.", "float32: a");
  rows.add(logaddexp, "logaddexp(x1, x2, /, out=None)", "`log(exp(x1) + exp(x2))`, with no overflow.", "float32: a, w");
  rows.add(nan_to_num, "nan_to_num(x, /, *, nan=0.0, posinf=None, neginf=None)",
           "Replaces NaN, and the infinities by default with the largest numbers.", "float32: a");
  rows.add(isclose, "isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)",
           "Whether `abs(a - b) <= atol + rtol * abs(b)`, or they are the same infinity.", "float32: a, w, 2");
  rows.add(allclose, "allclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)", "Whether `isclose` holds everywhere.",
           "float32: v, v + 1e-09");
  rows.add(signbit, "signbit(x, /, out=None)", "Whether the sign bit is set, as it is in -0.", "float32: a");
  rows.add(copysign, "copysign(x1, x2, /, out=None)", "`x1` with the sign bit of `x2`.", "float32: a, w");
  rows.add(nextafter, "nextafter(x1, x2, /, out=None)", "The float that follows `x1` toward `x2`.", "float32: a, w");
}

}  // namespace isobit
