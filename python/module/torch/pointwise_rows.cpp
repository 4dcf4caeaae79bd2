// Arithmetic, comparisons and elementary functions.

#include <bit>
#include <cmath>
#include <numbers>

#include "rows.hpp"

namespace isobit::python::torch {
namespace {

/// `a + alpha * b`, rounded once.
Array scaled_sum(const Array& a, const Array& b, In alpha, bool subtracts) {
  if (alpha.real(1) == 1 && (!alpha.number || alpha.number->dtype() == DType::i64)) return subtracts ? a - b : a + b;
  check(is_float(a.dtype()) || alpha.scalar().dtype() != DType::f64, "for integers, alpha must be an integer");
  check(a.dtype() == DType::boolean || alpha.scalar().dtype() != DType::boolean, "a boolean alpha needs booleans");
  if (a.dtype() == DType::boolean) return a + b * alpha.like(a);
  return fma(b, subtracts ? -alpha.like(a) : alpha.like(a), a);
}

Array difference(In a, In b, In alpha) {
  for (const Argument* operand : {&a, &b}) {
    check((operand->view ? operand->view->dtype : operand->scalar().dtype()) != DType::boolean,
          "booleans cannot be subtracted");
  }
  return scaled_sum(a, b, alpha, true);
}

Array truncated(const Array& x) { return is_float(x.dtype()) ? where(x < 0, ceil(x), floor(x)) : x; }
Array has_sign_bit(const Array& x) { return is_float(x.dtype()) ? (x < 0) | (1 / x < 0) : x < 0; }
Array with_sign_of(const Array& x, const Array& sign) { return where(has_sign_bit(sign), -abs(x), abs(x)); }

/// PyTorch's CPU raises, and on CUDA it checks nothing.
Array as_divisor(Context& context, const Array& b) {
  if (!is_float(b.dtype()) && context.device().kind() != DeviceKind::cuda) context.require(b != 0, "ZeroDivisionError");
  return b;
}

Array truncated_quotient(const Array& a, const Array& b) {
  if (is_float(a.dtype())) return truncated(a / b);
  return floor_divide(a, b) + (((a < 0) ^ (b < 0)) & (a % b != 0));
}

Array power(In base, In exponent) {
  if (!exponent.number || base.number) return pow(base, exponent);
  const double value = exponent.real();
  if (value == 0) return ones_like(base);
  if (value == 1) return base;
  if (!is_float(base->dtype())) return pow(base, *exponent.number);
  if (value == 0.5) return sqrt(base);
  if (value == -0.5) return 1 / sqrt(base);
  if (value == -1) return 1 / base;
  return pow(base, value);
}

Array interpolated(const Array& start, const Array& end, const Array& weight) {
  // From the nearer end, so that weights of 0 and 1 are exact.
  const Array is_near = abs(weight) < 0.5;
  return fma(where(is_near, weight, weight - 1), end - start, where(is_near, start, end));
}

double largest_of(DType dtype) {
  if (dtype == DType::f16) return 65504;
  if (dtype == DType::bf16) return 0x1.fep127;
  return dtype == DType::f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

Array converted(const Array& x, DType dtype) {
  // PyTorch takes floats to narrow integers through a wider type, and programs count on the wrapping.
  const bool wraps = is_float(x.dtype()) && !is_float(dtype) && dtype != DType::boolean && item_size(dtype) < 4;
  return astype(wraps ? astype(x, DType::i32) : x, dtype);
}

void add_arithmetic(Rows& rows) {
  rows.pointwise("add", "self other alpha", 2, Promotion::any,
                 [](In a, In b, In alpha) { return scaled_sum(a, b, alpha, false); });
  rows.pointwise("sub", "self other alpha", 2, Promotion::any,
                 [](In a, In b, In alpha) { return difference(a, b, alpha); });
  rows.pointwise("rsub", "self other alpha", 2, Promotion::any,
                 [](In a, In b, In alpha) { return difference(b, a, alpha); });
  rows.pointwise("mul", "self other", 2, Promotion::any, [](In a, In b) { return a * b; });
  rows.pointwise("div", "self other rounding_mode", 2, Promotion::quotient, [](Context& context, In a, In b, In mode) {
    if (mode.text.empty()) return a / b;
    check(mode.text == "floor" || mode.text == "trunc", "the rounding mode must be floor or trunc");
    check(a->dtype() != DType::boolean, "booleans cannot be divided");
    return mode.text == "floor" ? floor_divide(a, as_divisor(context, b))
                                : truncated_quotient(a, as_divisor(context, b));
  });
  rows.pointwise("floor_divide", "self other", 2, Promotion::numbers,
                 [](Context& context, In a, In b) { return floor_divide(a, as_divisor(context, b)); });
  rows.pointwise("remainder", "self other", 2, Promotion::numbers,
                 [](Context& context, In a, In b) { return a % as_divisor(context, b); });
  rows.pointwise("fmod", "self other", 2, Promotion::numbers, [](Context& context, In a, In b) {
    return is_float(a->dtype()) ? with_sign_of(abs(a) % abs(b), a)
                                : a - b * truncated_quotient(a, as_divisor(context, b));
  });
  rows.pointwise("pow", "self exponent", 2, Promotion::any, [](In base, In exponent) { return power(base, exponent); });
  rows.pointwise("addcmul", "self tensor1 tensor2 value", 3, Promotion::numbers,
                 [](In x, In a, In b, In value) { return fma(value.like(x) * a, b, x); });
  rows.pointwise("addcdiv", "self tensor1 tensor2 value", 3, Promotion::any, [](In x, In a, In b, In value) {
    check(is_float(a.view->dtype) || is_float(b.view->dtype), "integers cannot be divided");
    return fma(a / b, value.like(x), x);
  });
  rows.pointwise("lerp", "self end weight", 3, Promotion::floats, [](In start, In end, In weight) {
    check(start.view->dtype == end.view->dtype, "both ends must have one type");
    return interpolated(start, end, weight);
  });
  rows.pointwise("neg", "self", 1, Promotion::numbers, [](In x) { return -x; });
  rows.pointwise("abs", "self", 1, Promotion::numbers, [](In x) { return abs(x); });
  rows.pointwise("sign sgn", "self", 1, Promotion::any,
                 [](In x) { return x->dtype() == DType::boolean ? x.array() : where(isnan(x), 0, sign(x)); });
  rows.pointwise("reciprocal", "self", 1, Promotion::to_float, [](In x) { return 1 / x; });
  rows.pointwise("rsqrt", "self", 1, Promotion::to_float, [](In x) { return 1 / sqrt(x); });
  rows.pointwise("copysign", "self other", 2, Promotion::to_float, [](In a, In b) { return with_sign_of(a, b); });
  rows.pointwise("trunc", "self", 1, Promotion::numbers, [](In x) { return truncated(x); });
  rows.pointwise("frac", "self", 1, Promotion::floats, [](In x) { return x - truncated(x); });
  rows.pointwise("round", "self", 1, Promotion::numbers, [](In x) { return round(x); });
  rows.pointwise("round", "self decimals", 1, Promotion::floats, [](In x, In decimals) {
    const Array unit = pow(constant(10, x->dtype(), x->device()), std::abs(decimals.real()));
    return decimals.real() < 0 ? round(x / unit) * unit : round(x * unit) / unit;
  });
  rows.pointwise("cast", "src", 1, Promotion::none, [](Context& context, In source) {
    return broadcast_to(converted(source, context.out_type().value()), context.out_shape());
  });
}

void add_choices(Rows& rows) {
  rows.pointwise("clamp clamp_min clamp_max", "self min max", 3, Promotion::any, [](In x, In low, In high) {
    check(low.values || high.values, "a bound is needed");
    return clip(x, low.values, high.values);
  });
  rows.pointwise("fmax", "self other", 2, Promotion::any, [](In a, In b) { return where(isnan(b) | (a >= b), a, b); });
  rows.pointwise("fmin", "self other", 2, Promotion::any, [](In a, In b) { return where(isnan(b) | (a <= b), a, b); });
  rows.pointwise("nan_to_num", "self nan posinf neginf", 1, Promotion::any, [](In x, In nan, In high, In low) {
    if (!is_float(x->dtype())) return x.array();
    const double largest = largest_of(x.view->dtype);
    return where(isfinite(x), x,
                 where(isnan(x), constant(nan.real(), x->dtype(), x->device()),
                       where(x > 0, constant(high.real(largest), x->dtype(), x->device()), low.real(-largest))));
  });
  rows.pointwise("isinf", "self", 1, Promotion::none, [](In x) { return isinf(x); });
  rows.pointwise("isposinf", "self", 1, Promotion::none, [](In x) { return isinf(x) & (x > 0); });
  rows.pointwise("isneginf", "self", 1, Promotion::none, [](In x) { return isinf(x) & (x < 0); });
  rows.pointwise("signbit", "self", 1, Promotion::none, [](In x) { return has_sign_bit(widened(x)); });
  rows.pointwise("angle", "self", 1, Promotion::to_float,
                 [](In x) { return where(isnan(x), x, where(x < 0, full_like(x, std::numbers::pi), 0)); });
}

void add_logarithms(Rows& rows) {
  // Beyond this a square would overflow float32, and adding 1 to it changes nothing in float64.
  constexpr double large = 0x1p28;
  rows.pointwise("asinh", "self", 1, Promotion::to_float, [=](In x) {
    const Array size = abs(x);
    const Array near = log1p(size + size * size / (1 + sqrt(fma(size, size, 1))));
    return with_sign_of(where(size > large, log(size) + std::numbers::ln2, near), x);
  });
  rows.pointwise("acosh", "self", 1, Promotion::to_float, [=](In x) {
    const Array excess = x - 1;
    return where(abs(x) > large, log(x) + std::numbers::ln2, log1p(excess + sqrt(excess) * sqrt(excess + 2)));
  });
  rows.pointwise("atanh", "self", 1, Promotion::to_float,
                 [](In x) { return with_sign_of(log1p(2 * abs(x) / (1 - abs(x))) / 2, x); });
  rows.pointwise("logaddexp", "self other", 2, Promotion::floats, [](In a, In b) { return log_of_sum(a, b); });
  rows.pointwise("logaddexp2", "self other", 2, Promotion::floats, [](In a, In b) {
    return where(isinf(a) & (a == b), a, maximum(a, b) + log1p(exp2(-abs(a - b))) * std::numbers::log2e);
  });
  rows.pointwise("xlogy", "self other", 2, Promotion::to_float,
                 [](In a, In b) { return where((a == 0) & !isnan(b), 0, a * log(b)); });
}

}  // namespace

void add_pointwise_rows(Rows& rows) {
  // Those that are ours under the same name, or under another.
  const auto unary = [&](const char* names, Promotion promotion, Array (*function)(const Operand&)) {
    rows.pointwise(names, "self", 1, promotion, [=](In x) { return function(x); });
  };
  const auto binary = [&](const char* names, Promotion promotion, Array (*function)(const Operand&, const Operand&)) {
    rows.pointwise(names, "self other", 2, promotion, [=](In a, In b) { return function(a, b); });
  };
  using Named = std::pair<const char*, Array (*)(const Operand&)>;
  for (const auto& [name, function] : std::initializer_list<Named>{{"sqrt", sqrt},
                                                                   {"cbrt", cbrt},
                                                                   {"exp", exp},
                                                                   {"exp2", exp2},
                                                                   {"expm1", expm1},
                                                                   {"log", log},
                                                                   {"log2", log2},
                                                                   {"log10", log10},
                                                                   {"log1p", log1p},
                                                                   {"sin", sin},
                                                                   {"cos", cos},
                                                                   {"tan", tan},
                                                                   {"asin", asin},
                                                                   {"acos", acos},
                                                                   {"atan", atan},
                                                                   {"sinh", sinh},
                                                                   {"cosh", cosh},
                                                                   {"tanh", tanh},
                                                                   {"erf", erf}}) {
    unary(name, Promotion::to_float, function);
  }
  unary("floor", Promotion::numbers, floor);
  unary("ceil", Promotion::numbers, ceil);
  unary("isnan", Promotion::none, isnan);
  unary("logical_not", Promotion::none, logical_not);
  unary("bitwise_not", Promotion::any, invert);
  binary("atan2", Promotion::to_float, atan2);
  binary("hypot", Promotion::floats, hypot);
  binary("maximum", Promotion::any, maximum);
  binary("minimum", Promotion::any, minimum);
  binary("eq", Promotion::compared, equal);
  binary("ne", Promotion::compared, not_equal);
  binary("lt", Promotion::compared, less);
  binary("le", Promotion::compared, less_equal);
  binary("gt", Promotion::compared, greater);
  binary("ge", Promotion::compared, greater_equal);
  binary("logical_and", Promotion::none, logical_and);
  binary("logical_or", Promotion::none, logical_or);
  binary("logical_xor", Promotion::none, logical_xor);
  binary("bitwise_and", Promotion::any, bitwise_and);
  binary("bitwise_or", Promotion::any, bitwise_or);
  binary("bitwise_xor", Promotion::any, bitwise_xor);
  binary("bitwise_left_shift __lshift__", Promotion::numbers, left_shift);
  binary("bitwise_right_shift __rshift__", Promotion::numbers, right_shift);
  add_arithmetic(rows);
  add_choices(rows);
  add_logarithms(rows);
}

}  // namespace isobit::python::torch
