// Arithmetic. That of integers and decimals is exact or fails, and that of floats follows IEEE 754.

#include <fmt/format.h>

#include <algorithm>

#include "csv/numbers.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "table/value.hpp"

namespace isobit::table {
namespace {

using Kind = Expression::Kind;
using Int128 = __int128_t;

Value number_from_operand(const Value& value) {
  return required(value, value.is_number(), ColumnType::integer, "numbers");
}

Int128 largest_size(const Value& value) { return std::max(-Int128{value.least()}, Int128{value.greatest()}); }

Value checked(const ColumnCodes& like, Term number, Term null, IntegerBounds bounds, Term overflows) {
  FormulaBuilder& builder = *number.builder;
  if (!bounds.fit_64_bits()) {
    builder.fail_if(overflows & !null, fmt::format("overflow: {} does not fit in 64 bits; CAST a part of it AS DOUBLE",
                                                   excerpt(builder.subject)));
  }
  return held_value(like.type, like.detail, number, null, bounds);
}

Value exact_product(const Value& a, const Value& b) {
  FormulaBuilder& builder = a.builder();
  const ColumnCodes like(a.type() == ColumnType::decimal ? a.type() : b.type(), {.scale = a.scale() + b.scale()});
  if (like.detail.scale > csv::max_decimal_scale) {
    throw ValueError(
        fmt::format("overflow: {} would have more than {} places; round a part of it, or CAST it AS DOUBLE",
                    excerpt(builder.subject), csv::max_decimal_scale));
  }
  const auto [least, greatest] = std::minmax({Int128{a.least()} * b.least(), Int128{a.least()} * b.greatest(),
                                              Int128{a.greatest()} * b.least(), Int128{a.greatest()} * b.greatest()});
  return checked(like, a.number * b.number, a.null | b.null, {least, greatest},
                 builder.call(FormulaHelper::product_overflows, a.number, b.number) > 0);
}

/// SQL rounds a quotient toward 0, and gives null for a divisor of 0.
Value exact_division(Kind kind, const Value& a, const Value& b) {
  const Term x = a.number;
  const Term y = b.number;
  const Term null = a.null | b.null | equals(y, 0);
  const Term rest = floor_remainder(x, y);
  const Term went_down = ((x ^ y) < 0) & !equals(rest, 0);
  if (kind == Kind::quotient) {
    const Int128 size = largest_size(a);
    return checked(a.codes, floor_quotient(x, y) + as_integer(went_down), null, {-size, size},
                   equals(x, INT64_MIN) & equals(y, -1));
  }
  const Int128 size = std::min(largest_size(a), largest_size(b));
  return held_value(a.type(), a.codes.detail, pick(went_down, rest - y, rest), null, {a.least() < 0 ? -size : 0, size});
}

/// Both have one type and one scale.
Value exact_sum(Kind kind, const Value& a, const Value& b) {
  const Term x = a.number;
  const Term y = b.number;
  if (kind == Kind::add) {
    return checked(a.codes, x + y, a.null | b.null,
                   {Int128{a.least()} + b.least(), Int128{a.greatest()} + b.greatest()},
                   ((x ^ (x + y)) & (y ^ (x + y))) < 0);
  }
  return checked(a.codes, x - y, a.null | b.null, {Int128{a.least()} - b.greatest(), Int128{a.greatest()} - b.least()},
                 ((x ^ y) & (x ^ (x - y))) < 0);
}

Term with_sign_of(Term size, Term other) { return pick(other.builder->reinterpret(other) < 0, -size, size); }

/// Rounding may reach the bound that the true result stays below, so each gets one more bit.
Value float_arithmetic(Kind kind, const Value& a, const Value& b) {
  const Term x = a.number;
  const Term y = b.number;
  const Term null = a.null | b.null;
  const FloatBounds p = float_bounds(a);
  const FloatBounds q = float_bounds(b);
  const bool finite = p.all_finite && q.all_finite;
  constexpr int last_place = 52;
  const FloatBounds sum{std::min(p.least, q.least) - last_place, std::max(p.beyond, q.beyond) + 2, finite};
  if (kind == Kind::add) return float_value(x + y, null, sum);
  if (kind == Kind::subtract) return float_value(x - y, null, sum);
  if (kind == Kind::multiply) return float_value(x * y, null, {p.least + q.least, p.beyond + q.beyond + 1, finite});
  if (kind == Kind::power) return float_value(apply(Op::pow, x, y), null, {});
  if (kind == Kind::remainder) {
    return float_value(with_sign_of(floor_remainder(apply(Op::abs, x), apply(Op::abs, y)), x), null,
                       {sum.least, sum.beyond});
  }
  return float_value(apply(Op::divide, x, y), null,
                     {p.least - q.beyond, p.beyond - q.least + 1, finite && equals(y, 0).is(false)});
}

/// The whole number nearest to |x| * 10^digits, where a half goes up.
Term nearest_count(Term x, int digits) {
  const Term size = apply(Op::abs, x);
  const Term factor = x.like(csv::power_of_ten(std::abs(digits)));
  const Term scaled = digits >= 0 ? size * factor : apply(Op::divide, size, factor);
  // Scaling may round up to a half, as it does for 2.675, whose float is a little less.
  const Term lost = digits >= 0 ? apply(Op::fma, size, factor, -scaled) : apply(Op::fma, -scaled, factor, size);
  const Term below = apply(Op::floor, scaled);
  const Term halves = (scaled - below) * 2;
  return pick((halves > 1) | (equals(halves, 1) & (lost >= 0)), below + 1, below);
}

/// Whole floats of at most these bounds' size, rounded either way.
FloatBounds whole_bounds(FloatBounds bounds) { return {0, std::max(bounds.beyond, 0) + 1, bounds.all_finite}; }

}  // namespace

Value arithmetic(Kind kind, const Value& left, const Value& right) {
  std::array sides{number_from_operand(left), number_from_operand(right)};
  const auto& [a, b] = sides;
  if (kind == Kind::quotient) {
    for (Value& side : sides)
      side = required(side, side.type() == ColumnType::integer, ColumnType::integer, "integers");
  }
  if (a.type() == ColumnType::floating || b.type() == ColumnType::floating || kind == Kind::divide ||
      kind == Kind::power)
    return float_arithmetic(kind, to_float(a), to_float(b));
  if (kind == Kind::multiply) return exact_product(a, b);
  if (a.type() == ColumnType::decimal || b.type() == ColumnType::decimal) {
    const int scale = std::max(a.scale(), b.scale());
    for (Value& side : sides) side = to_decimal(side, scale);
  }
  return kind == Kind::add || kind == Kind::subtract ? exact_sum(kind, a, b) : exact_division(kind, a, b);
}

Value function_of(Kind kind, const Value& operand) {
  Value value = number_from_operand(operand);
  const Term x = value.number;
  if (kind >= Kind::sqrt) {
    const Op op = kind == Kind::sqrt ? Op::sqrt : kind == Kind::exp ? Op::exp : kind == Kind::ln ? Op::log : Op::log10;
    return float_value(apply(op, to_float(value).number), value.null, {});
  }
  const bool keeps_size = kind == Kind::negative || kind == Kind::abs;
  const Op op = kind == Kind::negative ? Op::negative
                : kind == Kind::abs    ? Op::abs
                : kind == Kind::floor  ? Op::floor
                                       : Op::ceil;
  if (value.type() == ColumnType::floating)
    return float_value(apply(op, x), value.null, keeps_size ? float_bounds(value) : whole_bounds(float_bounds(value)));
  if (keeps_size) {
    const IntegerBounds bounds = kind == Kind::abs ? IntegerBounds{0, largest_size(value)}
                                                   : IntegerBounds{-Int128{value.greatest()}, -Int128{value.least()}};
    return checked(value.codes, apply(op, x), value.null, bounds, equals(x, INT64_MIN));
  }
  if (value.scale() == 0) return value;
  const std::int64_t unit = csv::power_of_ten(value.scale());
  const Term below = floor_quotient(x, unit);
  return held_value(value.type(), {}, kind == Kind::floor ? below : below + as_integer(below * unit < x), value.null,
                    {value.least() / unit - 1, value.greatest() / unit + 1});
}

Value rounded(const Value& operand, const Value& places) {
  FormulaBuilder& builder = operand.builder();
  Value value = number_from_operand(operand);
  const std::int64_t count = places.least();
  if (places.type() != ColumnType::integer || !places.is_constant() ||
      csv::magnitude_of(count) > csv::max_decimal_scale) {
    throw ValueError(fmt::format("{0} needs a fixed number of places, from -{1} to {1}", excerpt(builder.subject),
                                 csv::max_decimal_scale));
  }
  const auto digits = static_cast<int>(count);
  const std::int64_t factor = csv::power_of_ten(std::abs(digits));
  if (value.type() == ColumnType::floating) {
    const Term x = value.number;
    const FloatBounds bounds = whole_bounds(float_bounds(value));
    const Term units = with_sign_of(nearest_count(x, digits), x);
    const Term result = digits > 0 ? apply(Op::divide, units, x.like(factor)) : units * factor;
    return float_value(pick(apply(Op::isfinite, result), result, x), value.null,
                       {-4 * std::max(digits, 0), bounds.beyond + 1, bounds.all_finite});
  }
  if (digits >= value.scale()) return value;
  if (digits >= 0) return to_decimal(value, digits);
  // A half of ten or more is decided by the whole part alone.
  Value whole = value;
  whole.codes.detail.scale = 0;
  whole = exact_division(Kind::quotient, whole, literal_value(builder, csv::power_of_ten(value.scale())));
  whole.codes.detail.scale = -digits;
  Value result = exact_product(to_decimal(whole, 0), literal_value(builder, factor));
  result.codes.type = value.type();
  return result;
}

}  // namespace isobit::table
