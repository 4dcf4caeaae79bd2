#include "table/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/printable.hpp"
#include "isobit/error.hpp"

namespace isobit::table {
namespace {

/// A normal float of scale s is at least 2^(s - scale_of_one).
constexpr int scale_of_one = 1022;

Value literal_integer(FormulaBuilder& builder, ColumnType type, std::int64_t number, int scale = 0) {
  return held_value(type, {.scale = scale}, builder.constant(number), builder.truth(false), {number, number});
}

}  // namespace

bool Value::is_number() const {
  return type() == ColumnType::integer || type() == ColumnType::floating || type() == ColumnType::decimal;
}

std::string Value::description() const {
  const std::string_view name = column_type_name(type());
  if (!column_name.empty()) return fmt::format("the {} column {}", name, excerpt(column_name));
  return fmt::format("the {} {}", name, excerpt(type() == ColumnType::text && is_constant() ? constant_text() : text));
}

FloatBounds float_bounds(const Value& value) {
  const ColumnCodes& codes = value.codes;
  return {codes.lowest_scale == 0 ? FloatBounds().least : codes.lowest_scale - scale_of_one,
          codes.highest_scale - scale_of_one + 1, codes.all_finite};
}

Value stored_value(const ColumnCodes& codes, Term code, Term null) {
  FormulaBuilder& builder = *code.builder;
  if (!codes.has_values) return null_value(builder, codes);
  Value value{codes, code, code, null};
  if (codes.type == ColumnType::floating) {
    value.number = builder.reinterpret(builder.call(FormulaHelper::float_bits, code));
  } else if (codes.type != ColumnType::text) {
    value.number = code + builder.constant(value.least());
  }
  return value;
}

Value literal_value(FormulaBuilder& builder, const Literal& literal) {
  if (const auto* truth = std::get_if<bool>(&literal))
    return boolean_value(builder.truth(*truth), builder.truth(false));
  if (const auto* whole = std::get_if<std::int64_t>(&literal))
    return literal_integer(builder, ColumnType::integer, *whole);
  if (const auto* decimal = std::get_if<csv::Decimal>(&literal))
    return literal_integer(builder, ColumnType::decimal, decimal->units, decimal->scale);
  if (const auto* real = std::get_if<double>(&literal))
    return float_value(builder.real(*real), builder.truth(false), {});
  if (const auto* text = std::get_if<std::string>(&literal))
    return text_value(std::make_shared<const Texts>(1, *text), builder.immediate(DType::i64, 0), builder.truth(false));
  return null_value(builder, ColumnCodes(ColumnType::integer));
}

Value null_value(FormulaBuilder& builder, const ColumnCodes& like) {
  const bool is_float = like.type == ColumnType::floating;
  Value value{ColumnCodes(like.type, like.detail), builder.immediate(DType::i64, 0),
              builder.immediate(is_float ? DType::f64 : DType::i64, 0), builder.truth(true)};
  if (like.type == ColumnType::text) value.codes.texts = std::make_shared<const Texts>();
  if (like.type != ColumnType::text && !is_float) value.codes.base = integer_key(0);
  value.codes.lowest_scale = value.codes.highest_scale = scale_of_one;
  return value;
}

Value held_value(ColumnType type, const ColumnDetail& detail, Term number, Term null, IntegerBounds bounds) {
  FormulaBuilder& builder = *number.builder;
  if (const std::optional<std::uint64_t> bits = number.known())
    bounds.least = bounds.greatest = static_cast<std::int64_t>(*bits);
  const ValueRange range = range_of(type);
  const auto least = static_cast<std::int64_t>(std::clamp<__int128_t>(bounds.least, range.least, range.greatest));
  const auto greatest = static_cast<std::int64_t>(std::clamp<__int128_t>(bounds.greatest, range.least, range.greatest));
  Value value{ColumnCodes(type, detail), least == 0 ? number : number - builder.constant(least), number, null};
  if (value.is_time() && (least != bounds.least || greatest != bounds.greatest)) {
    builder.fail_if(((number < range.least) | (number > range.greatest)) & !null,
                    fmt::format("{} gives {}", excerpt(builder.subject), range.outsider));
  }
  value.codes.has_values = !null.is(true);
  value.codes.base = integer_key(least);
  value.codes.highest_code = integer_key(greatest) - integer_key(least);
  value.codes.distinct = static_cast<double>(value.codes.highest_code) + 2;
  return value;
}

Value float_value(Term number, Term null, FloatBounds bounds) {
  FormulaBuilder& builder = *number.builder;
  if (const std::optional<std::uint64_t> bits = number.known()) {
    const auto real = std::bit_cast<double>(*bits);
    const int exponent = std::isfinite(real) && real != 0 ? std::ilogb(real) : 0;
    bounds = {exponent, exponent + 1, std::isfinite(real)};
  }
  const Term code = builder.call(FormulaHelper::float_key, builder.reinterpret(apply(Op::canonical, number)));
  Value value{ColumnCodes(ColumnType::floating), code, number, null};
  ColumnCodes& codes = value.codes;
  codes.has_values = !null.is(true);
  codes.highest_code = ~std::uint64_t{0};
  codes.distinct = static_cast<double>(max_rows);
  codes.lowest_scale = std::clamp(bounds.least + scale_of_one, 0, max_scale);
  codes.highest_scale = std::clamp(bounds.beyond - 1 + scale_of_one, codes.lowest_scale, max_scale);
  codes.all_finite = bounds.all_finite && bounds.beyond <= FloatBounds().beyond;
  return value;
}

Value text_value(std::shared_ptr<const Texts> texts, Term code, Term null) {
  Value value{ColumnCodes(ColumnType::text), code, code, null};
  value.codes.has_values = !texts->empty();
  value.codes.highest_code = texts->empty() ? 0 : texts->size() - 1;
  value.codes.distinct = static_cast<double>(texts->size() + 1);
  value.codes.texts = std::move(texts);
  return value;
}

Value boolean_value(Term truth, Term null) {
  return held_value(ColumnType::boolean, {}, as_integer(truth), null, {0, 1});
}

Value required(const Value& value, bool suits, ColumnType otherwise, std::string_view wanted) {
  if (suits) return value;
  if (!value.codes.has_values) return null_value(value.builder(), ColumnCodes(otherwise));
  const bool may_be_misread = value.type() == ColumnType::text && !value.column_name.empty();
  throw ValueError(
      fmt::format("{} needs {}, not {}{}", excerpt(value.builder().subject), wanted, value.description(),
                  may_be_misread ? "; use CAST, or give it a type with --types when the CSV file is read" : ""));
}

Term holds(const Value& condition) {
  if (condition.type() != ColumnType::boolean && condition.codes.has_values)
    throw ValueError(fmt::format("{} is not a condition; compare it with something", condition.description()));
  return condition.builder().cast(condition.number, DType::boolean) & !condition.null;
}

Term may_hold(const Value& condition) { return holds(condition) | condition.null; }

}  // namespace isobit::table
