#pragma once

#include <span>

#include "table/column_codes.hpp"
#include "table/formula_builder.hpp"
#include "table/sql.hpp"

// SQL's values and what it does with them, as steps of a formula. Each function throws `ValueError` for a wrong type.

namespace isobit::table {

/// A column or an expression. Where it is null, or a check has failed, `code` and `number` may hold anything.
///
/// `codes` bounds what it can be. That sizes its sums and keys, and spares most arithmetic a check for overflow.
struct Value {
  ColumnCodes codes;
  /// An i64, as table/kernels/layout.h has it.
  Term code;
  /// An f64 for a float, the code of text, and otherwise the i64 that `ColumnType` describes.
  Term number;
  Term null;
  /// For messages: how it was written, and the name of the column that it is, if any.
  std::string_view text = {};
  std::string_view column_name = {};

  [[nodiscard]] FormulaBuilder& builder() const { return *null.builder; }
  [[nodiscard]] ColumnType type() const { return codes.type; }
  [[nodiscard]] int scale() const { return codes.detail.scale; }
  [[nodiscard]] bool is_number() const;
  [[nodiscard]] bool is_time() const { return type() == ColumnType::date || type() == ColumnType::timestamp; }
  /// Whether it is one value, other than null, in every row.
  [[nodiscard]] bool is_constant() const { return code.known() && null.is(false); }
  /// Of `number`, unless that is a float.
  [[nodiscard]] std::int64_t least() const { return type() == ColumnType::text ? 0 : key_integer(codes.base); }
  [[nodiscard]] std::int64_t greatest() const { return static_cast<std::int64_t>(least() + codes.highest_code); }
  /// Of a constant.
  [[nodiscard]] const std::string& constant_text() const { return codes.texts->at(code.known().value_or(0)); }
  /// Such as "the integer column 'cost'" or "the float 'cost / 2'".
  [[nodiscard]] std::string description() const;
};

struct IntegerBounds {
  __int128_t least;
  __int128_t greatest;

  [[nodiscard]] bool fit_64_bits() const { return least >= INT64_MIN && greatest <= INT64_MAX; }
};

/// The size of a finite float other than 0 is at least 2^least, and below 2^beyond.
struct FloatBounds {
  int least = -1074;
  int beyond = 1024;
  bool all_finite = false;
};
FloatBounds float_bounds(const Value& value);

Value stored_value(const ColumnCodes& codes, Term code, Term null);
Value literal_value(FormulaBuilder& builder, const Literal& literal);
Value null_value(FormulaBuilder& builder, const ColumnCodes& like);
/// Of a type that is held as an integer. It checks the range of a date or a timestamp.
Value held_value(ColumnType type, const ColumnDetail& detail, Term number, Term null, IntegerBounds bounds);
Value float_value(Term number, Term null, FloatBounds bounds);
Value text_value(std::shared_ptr<const Texts> texts, Term code, Term null);
Value boolean_value(Term truth, Term null);

/// Of a condition: whether it is true, and whether it is true or null.
Term holds(const Value& condition);
Term may_hold(const Value& condition);

/// The value, if it `suits`. One that is always null suits anything, as a null of the type `otherwise`.
Value required(const Value& value, bool suits, ColumnType otherwise, std::string_view wanted);

// value_casts.cpp

Value to_float(const Value& number);
/// For an integer or a decimal. Fewer places round a half away from 0.
Value to_decimal(const Value& number, int scale);
/// What a constant text spells, if `other` is a date, a timestamp or a boolean. Otherwise the value as it is.
Value read_like(const Value& value, const Value& other);
/// Converts them to the one type that holds them all.
void unify(std::span<Value> values);
/// The result after the first condition that holds, or else the last one.
Value choose(std::span<const Term> conditions, std::vector<Value> results);
Value cast(const Value& value, const Expression& target);

// value_numbers.cpp

Value arithmetic(Expression::Kind kind, const Value& left, const Value& right);
/// For `negative`, `abs`, and `floor` to `log10`.
Value function_of(Expression::Kind kind, const Value& operand);
Value rounded(const Value& operand, const Value& places);

// value_comparisons.cpp

/// The lowest and the highest code.
using CodeRange = std::pair<std::uint64_t, std::uint64_t>;

Value compare(const Value& left, int outcomes, const Value& right);
/// The codes of `value` that compare so with a constant, which may come from another builder. The outcomes must be
/// neighbours in the order less, equal, greater.
CodeRange matching_codes(const Value& value, int outcomes, const Value& constant);
Term has_code_in(const Value& value, std::vector<CodeRange> ranges);
Value like(const Value& text, const Value& pattern, const Value* escape, bool ignore_case);

// value_times.cpp

/// Reads a date or a timestamp. One without an offset is a time on the clocks of `zone`.
std::optional<std::int64_t> read_timestamp(std::string_view text, const std::string& zone);
/// Between dates and timestamps, by the clocks of the zone.
Value to_date(const Value& time);
Value to_timestamp(const Value& time, const std::string& zone);
Value date_part(TimeUnit unit, const Value& time);
Value date_trunc(TimeUnit unit, const Value& time);
Value date_diff(TimeUnit unit, const Value& from, const Value& to);
Value add_interval(const Value& time, const Value& count, TimeUnit unit);

}  // namespace isobit::table
