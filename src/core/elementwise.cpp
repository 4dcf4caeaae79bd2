#include "isobit/elementwise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "core/fusion.hpp"
#include "core/promotion.hpp"
#include "core/rows.hpp"
#include "core/scalar_cast.hpp"
#include "isobit/error.hpp"
#include "isobit/math.hpp"

namespace isobit {
namespace {

using Operands = std::span<const Operand>;

DType own_type(const Operand& operand) {
  return operand.array() != nullptr ? operand.array()->dtype() : operand.scalar()->dtype();
}

/// Integers compare by their true values, even where no type holds both.
Array compare(Op op, Operands operands) {
  const DType common = common_type(operands);
  const auto is_exact_in_common = [&](const Operand& operand) {
    return operand.array() != nullptr ? !is_float(common) : is_in_range(*operand.scalar(), common);
  };
  if (is_float(own_type(operands[0])) || is_float(own_type(operands[1])) ||
      std::ranges::all_of(operands, is_exact_in_common)) {
    return apply_promoted(op, operands);
  }
  const std::string_view name = op_info(op).name;
  const Device device = common_device(name, operands);
  const auto widened = [&](const Operand& operand) {
    return as_array(name, operand, own_type(operand) == DType::u64 ? DType::u64 : DType::i64, device);
  };
  const Array a = widened(operands[0]);
  const Array b = widened(operands[1]);
  if (a.dtype() == b.dtype()) return apply_typed(name, op, std::array{a, b});
  const Array by_bits = apply_typed(name, op, std::array{astype(a, DType::u64), astype(b, DType::u64)});
  const Array by_sign = apply_typed(name, op, std::array{a < 0, b < 0});
  // A negative value is the lower one, though its flag is the higher.
  const Array when_negative = op == Op::equal || op == Op::not_equal ? by_sign : ~by_sign;
  return where((a < 0) | (b < 0), when_negative, by_bits);
}

Array logical(std::string_view name, Op op, Operands operands) {
  const Device device = common_device(name, operands);
  InlineVector<Array, 2> truths;
  for (const Operand& operand : operands) truths.push_back(as_array(name, operand, DType::boolean, device));
  return apply_typed(name, op, truths);
}

Array choose(Operands operands) {
  const Device device = common_device("where", operands);
  const DType dtype = common_type(operands.subspan(1));
  return apply_typed(
      "where", Op::where,
      std::array{as_array("where", operands[0], DType::boolean, device), as_array("where", operands[1], dtype, device),
                 as_array("where", operands[2], dtype, device)});
}

Array classify(Op op, Operands operands) {
  if (is_float(own_type(operands[0]))) return apply_promoted(op, operands);
  const Array* array = operands[0].array();
  return make_constant(common_device(op_info(op).name, operands), DType::boolean,
                       array == nullptr ? Shape{} : array->shape(), op == Op::isfinite ? 1 : 0);
}

void check_exponent(Operands operands) {
  const Scalar* exponent = operands[1].scalar();
  if (exponent == nullptr || is_float(common_type(operands)) || is_in_range(*exponent, DType::u64)) return;
  throw ValueError(fmt::format("pow: integers cannot be raised to the negative power {}; make either operand a float",
                               static_cast<std::int64_t>(exponent->bits())));
}

/// For an exponent of 2, 3 or 4.
Array small_power(const Array& x, int exponent) {
  if (is_half(x.dtype())) return astype(small_power(astype(x, DType::f32), exponent), x.dtype());
  if (exponent > 2 && is_float(x.dtype())) {
    return make_operation(exponent == 3 ? Op::cube : Op::fourth_power, x.dtype(), x.shape(), std::array{x});
  }
  const Array squared = x * x;
  return exponent == 2 ? squared : squared * (exponent == 3 ? x : squared);
}

Array power(Operands operands) {
  check_exponent(operands);
  const Array* base = operands[0].array();
  const Scalar* exponent = operands[1].scalar();
  const DType dtype = common_type(operands);
  if (base == nullptr || exponent == nullptr || dtype == DType::boolean) return apply_promoted(Op::pow, operands);
  const auto value = std::bit_cast<double>(cast_bits(*exponent, DType::f64));
  if (value != 2 && value != 3 && value != 4) return apply_promoted(Op::pow, operands);
  return small_power(astype(*base, dtype), static_cast<int>(value));
}

Array call(Op op, Operands operands) {
  if (op == Op::pow) return power(operands);
  if (op == Op::where) return choose(operands);
  if (op == Op::isnan || op == Op::isfinite) return classify(op, operands);
  if (op_info(op).result == ResultRule::boolean) return compare(op, operands);
  return apply_promoted(op, operands);
}

/// Whether both are arrays that `op` takes as they are, with no promotion and no broadcasting.
bool are_ready(Op op, const Array* a, const Array* b) {
  return a != nullptr && b != nullptr && a->dtype() == b->dtype() && !is_half(a->dtype()) &&
         in_domain(op_info(op).domain, a->dtype()) && a->device() == b->device() && a->shape() == b->shape();
}

Array call(Op op, const Operand& x) {
  const std::array arrays{x.array()};
  if (!are_ready(op, arrays[0], arrays[0])) return call(op, {&x, 1});
  return make_operation(op, result_type(op, arrays[0]->dtype()), arrays[0]->shape(), arrays);
}

Array call(Op op, const Operand& a, const Operand& b) {
  const std::array arrays{a.array(), b.array()};
  if (!are_ready(op, arrays[0], arrays[1])) return call(op, std::array{a, b});
  return make_operation(op, result_type(op, arrays[0]->dtype()), arrays[0]->shape(), arrays);
}

struct LogicalFunction {
  std::string_view name;
  Op op;
};

constexpr std::array logical_functions{
    LogicalFunction{"logical_and", Op::bitwise_and}, LogicalFunction{"logical_or", Op::bitwise_or},
    LogicalFunction{"logical_xor", Op::bitwise_xor}, LogicalFunction{"logical_not", Op::invert}};

constexpr std::array public_ops{
#define IB_OP(name, ...) Op::name,
#define IB_INTERNAL_OP(...)
#include "ir/ops.def"
};

}  // namespace

#define IB_FUNCTION_1(name) \
  Array name(const Operand& x) { return call(Op::name, x); }
#define IB_FUNCTION_2(name) \
  Array name(const Operand& a, const Operand& b) { return call(Op::name, a, b); }
#define IB_FUNCTION_3(name) \
  Array name(const Operand& a, const Operand& b, const Operand& c) { return call(Op::name, std::array{a, b, c}); }
#define IB_OP(name, arity, ...) IB_FUNCTION_##arity(name)
#define IB_INTERNAL_OP(...)
#include "ir/ops.def"

Array logical_and(const Operand& a, const Operand& b) {
  return logical("logical_and", Op::bitwise_and, std::array{a, b});
}
Array logical_or(const Operand& a, const Operand& b) { return logical("logical_or", Op::bitwise_or, std::array{a, b}); }
Array logical_xor(const Operand& a, const Operand& b) {
  return logical("logical_xor", Op::bitwise_xor, std::array{a, b});
}
Array logical_not(const Operand& x) { return logical("logical_not", Op::invert, {&x, 1}); }

Array positive(const Array& x) { return x; }
Array square(const Operand& x) { return multiply(x, x); }
Array isinf(const Operand& x) {
  return is_float(own_type(x)) ? abs(x) == std::numeric_limits<double>::infinity() : isnan(x);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define IB_OPERATOR(symbol, name) \
  Array operator symbol(const Operand& a, const Operand& b) { return name(a, b); }
#define IB_OPERATORS(symbol, assignment, name) \
  IB_OPERATOR(symbol, name)                    \
  Array& operator assignment(Array & a, const Operand & b) { return a = name(a, b); }
// NOLINTEND(bugprone-macro-parentheses)

IB_OPERATORS(+, +=, add)
IB_OPERATORS(-, -=, subtract)
IB_OPERATORS(*, *=, multiply)
IB_OPERATORS(/, /=, divide)
IB_OPERATORS(%, %=, remainder)
IB_OPERATORS(&, &=, bitwise_and)
IB_OPERATORS(|, |=, bitwise_or)
IB_OPERATORS(^, ^=, bitwise_xor)
IB_OPERATORS(<<, <<=, left_shift)
IB_OPERATORS(>>, >>=, right_shift)
IB_OPERATOR(==, equal)
IB_OPERATOR(!=, not_equal)
IB_OPERATOR(<, less)
IB_OPERATOR(<=, less_equal)
IB_OPERATOR(>, greater)
IB_OPERATOR(>=, greater_equal)

Array operator-(const Operand& x) { return negative(x); }
Array operator~(const Operand& x) { return invert(x); }
Array operator!(const Operand& x) { return logical_not(x); }

std::span<const ElementwiseFunction> elementwise_functions() {
  static const std::vector<ElementwiseFunction> functions = [] {
    std::vector<ElementwiseFunction> all;
    all.reserve(public_ops.size() + logical_functions.size());
    for (const Op op : public_ops) all.push_back({op_info(op).name, op_info(op).arity});
    for (const auto& [name, op] : logical_functions) all.push_back({name, op_info(op).arity});
    return all;
  }();
  return functions;
}

Array call_elementwise(std::string_view name, std::span<const Operand> operands) {
  const auto functions = elementwise_functions();
  const auto found = std::ranges::find(functions, name, &ElementwiseFunction::name);
  if (found == functions.end()) throw ValueError(fmt::format("there is no elementwise function named '{}'", name));
  if (operands.size() != static_cast<std::size_t>(found->arity)) {
    throw ValueError(fmt::format("{}: takes {} operands, but {} were given", name, found->arity, operands.size()));
  }
  const auto index = static_cast<std::size_t>(found - functions.begin());
  if (index >= public_ops.size()) return logical(name, logical_functions[index - public_ops.size()].op, operands);
  return operands.size() == 2 ? call(public_ops[index], operands[0], operands[1]) : call(public_ops[index], operands);
}

IB_FUNCTIONS(elementwise, "elementwise") {
#define IB_SIGNATURE_1 "(x, /, out=None)"
#define IB_SIGNATURE_2 "(x1, x2, /, out=None)"
#define IB_SIGNATURE_3 "(x1, x2, x3, /, out=None)"
  // These need no samples: `verify` and the random programs take each on all of its types.
#define IB_OP(name, arity, domain, result, cost, text) rows.add(name, #name IB_SIGNATURE_##arity, text, "");
#define IB_MATH_OP(name, arity, domain, cost, file, text) \
  rows.add(name, #name IB_SIGNATURE_##arity, text " Within 1 ULP.", "").function.area = "maths";
#define IB_INTERNAL_OP(...)
#include "ir/ops.def"
  rows.add(logical_and, "logical_and(x1, x2, /, out=None)", "Whether both are non-zero.", "");
  rows.add(logical_or, "logical_or(x1, x2, /, out=None)", "Whether either is non-zero.", "");
  rows.add(logical_xor, "logical_xor(x1, x2, /, out=None)", "Whether exactly one is non-zero.", "");
  rows.add(logical_not, "logical_not(x, /, out=None)", "Whether each element is zero.", "");
  rows.named("where").function.signature = "where(condition, x, y, /)";
  // Its row takes decimals too, and so stands beside that overload.
  std::erase_if(rows.functions, [](const registry::Function& row) { return row.name == "round"; });
  rows.named("abs").also("absolute");
  rows.named("divide").also("true_divide");
  rows.named("remainder").also("mod");
  rows.named("invert").also("bitwise_invert bitwise_not");
  rows.named("left_shift").also("bitwise_left_shift");
  rows.named("right_shift").also("bitwise_right_shift");
  rows.named("pow").also("power");
  rows.named("asin").also("arcsin");
  rows.named("acos").also("arccos");
  rows.named("atan").also("arctan");
  rows.named("atan2").also("arctan2");

  rows.add(positive, "positive(x, /)", "`+x`: the same values.", "float32: v").also("conj conjugate real");
  rows.add(square, "square(x, /, out=None)", "`x * x`, correctly rounded.", "float32: a");
  rows.add(isinf, "isinf(x, /)", "Whether each element is infinite.", "float32: a");
  const auto converted = [](const Array& x, DType dtype, const std::optional<Device>& device) {
    return device ? astype(x, dtype).to(*device) : astype(x, dtype);
  };
  rows.add(converted, "astype(x: cast, dtype, /, *, copy=True, device=None)",
           "Converts the elements. Integers wrap. On the way to an integer, floats truncate and saturate, and NaN "
           "gives 0.",
           "rows: a, int16")
      .method();
}

}  // namespace isobit
