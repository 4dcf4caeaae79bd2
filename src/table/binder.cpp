#include "table/binder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "table/dialect.hpp"

namespace isobit::table {
namespace {

using namespace table_dialect;
using Kind = Expression::Kind;

bool uses_columns(const Expression& expression) {
  return expression.kind == Kind::column || std::ranges::any_of(expression.operands, uses_columns);
}

/// SQL's AND, or its OR: one decisive side settles it, even if the other is null.
Value join_conditions(bool needs_all, const Value& a, const Value& b) {
  const Term any_null = a.null | b.null;
  if (needs_all) {
    const Term undecided = may_hold(a) & may_hold(b);
    return boolean_value(undecided, undecided & any_null);
  }
  const Term decided = holds(a) | holds(b);
  return boolean_value(decided, any_null & !decided);
}

class Binder {
 public:
  Binder(FormulaBuilder& builder, const ColumnSource& columns) : builder_(builder), columns_(columns) {}

  Value bind(const Expression& expression) {
    const std::string_view outer = builder_.subject;
    const Term guard = builder_.guard;
    if (!expression.text.empty()) builder_.subject = expression.text;
    Value value = compute(expression);
    if (expression.kind != Kind::column) value.column_name = {};
    value.text = builder_.subject;
    builder_.subject = outer;
    builder_.guard = guard;
    return value;
  }

 private:
  /// What follows matters only to rows that meet the condition, so only those can fail in it.
  void narrow_to(Term condition) { builder_.guard = builder_.guard & condition; }

  Value connective(const Expression& expression) {
    const bool needs_all = expression.kind == Kind::all;
    Value result = literal_value(builder_, needs_all);
    for (const Expression& operand : expression.operands) {
      result = join_conditions(needs_all, result, bind(operand));
      narrow_to(needs_all ? may_hold(result) : !holds(result));
    }
    return result;
  }

  Value in_list(const Value& value, std::span<const Expression> items) {
    std::vector<CodeRange> ranges;
    Value others = literal_value(builder_, false);
    for (const Expression& item : items) {
      if (!uses_columns(item)) {
        // A builder of its own, so that a list of any length takes one step.
        FormulaBuilder apart;
        const Value constant = Binder(apart, columns_).bind(item);
        if (constant.is_constant() && value.codes.has_values)
          ranges.push_back(matching_codes(value, IB_EQUAL, constant));
        if (constant.is_constant()) continue;
      }
      others = join_conditions(false, others, compare(value, IB_EQUAL, bind(item)));
    }
    return join_conditions(false, boolean_value(has_code_in(value, std::move(ranges)), value.null), others);
  }

  Value choice(const Expression& expression) {
    const Term guard = builder_.guard;
    std::span<const Expression> parts = expression.operands;
    std::optional<Value> matched;
    if (expression.kind == Kind::match) matched = bind(parts.front());
    std::vector<Term> conditions;
    std::vector<Value> results;
    for (parts = parts.subspan(matched ? 1 : 0); parts.size() > 1; parts = parts.subspan(2)) {
      conditions.push_back(holds(matched ? compare(*matched, IB_EQUAL, bind(parts[0])) : bind(parts[0])));
      const Term undecided = builder_.guard;
      narrow_to(conditions.back());
      results.push_back(bind(parts[1]));
      builder_.guard = undecided & !conditions.back();
    }
    results.push_back(bind(parts[0]));
    builder_.guard = guard;
    return choose(conditions, std::move(results));
  }

  Value coalesce(std::span<const Expression> operands) {
    const Term guard = builder_.guard;
    std::vector<Term> conditions;
    std::vector<Value> results;
    for (const Expression& operand : operands) {
      results.push_back(bind(operand));
      conditions.push_back(!results.back().null);
      narrow_to(results.back().null);
    }
    conditions.pop_back();
    builder_.guard = guard;
    return choose(conditions, std::move(results));
  }

  Value sum(Kind kind, const Expression& left, const Expression& right) {
    if (kind == Kind::add && left.kind == Kind::interval && right.kind != Kind::interval) return sum(kind, right, left);
    const Value a = bind(left);
    const bool has_interval = right.kind == Kind::interval;
    const Value b = bind(has_interval ? right.operands[0] : right);
    if (has_interval || (a.type() == ColumnType::date && b.type() == ColumnType::integer))
      return add_interval(a, kind == Kind::add ? b : function_of(Kind::negative, b),
                          has_interval ? right.unit : TimeUnit::day);
    if (kind == Kind::add && a.type() == ColumnType::integer && b.type() == ColumnType::date)
      return add_interval(b, a, TimeUnit::day);
    if (kind != Kind::subtract || !a.is_time() || !read_like(b, a).is_time()) return arithmetic(kind, a, b);
    if (a.type() == ColumnType::date && b.type() != ColumnType::timestamp) return date_diff(TimeUnit::day, b, a);
    throw ValueError(fmt::format("{} would be an interval; write date_diff('second', start, end), or another unit",
                                 excerpt(builder_.subject)));
  }

  Value compute(const Expression& expression) {
    const Kind kind = expression.kind;
    const std::span<const Expression> operands = expression.operands;
    if (kind == Kind::column) return columns_.value(expression.column);
    if (kind == Kind::literal) return literal_value(builder_, expression.literal);
    if (kind == Kind::all || kind == Kind::any) return connective(expression);
    if (kind == Kind::choice || kind == Kind::match) return choice(expression);
    if (kind == Kind::coalesce) return coalesce(operands);
    if (kind == Kind::in_list) return in_list(bind(operands[0]), operands.subspan(1));
    if (kind == Kind::add || kind == Kind::subtract) return sum(kind, operands[0], operands[1]);
    if (kind == Kind::is_null && operands[0].kind == Kind::column)
      return boolean_value(columns_.null(operands[0].column), builder_.truth(false));
    std::vector<Value> values;
    values.reserve(operands.size());
    for (const Expression& operand : operands) values.push_back(bind(operand));
    return combine(expression, values);
  }

  /// For the kinds that need all their operands. Kept apart, since it takes much stack and is not on the way down.
  [[gnu::noinline]] Value combine(const Expression& expression, std::span<Value> values) {
    const Kind kind = expression.kind;
    Value& first = values[0];
    switch (kind) {
      case Kind::inversion: return boolean_value(!holds(first), first.null);
      case Kind::comparison: return compare(first, expression.outcomes, values[1]);
      case Kind::between: {
        const Value above = compare(first, IB_GREATER | IB_EQUAL, values[1]);
        return join_conditions(true, above, compare(first, IB_LESS | IB_EQUAL, values[2]));
      }
      case Kind::is_null: return boolean_value(first.null, builder_.truth(false));
      case Kind::like:
      case Kind::ilike: return like(first, values[1], values.size() > 2 ? &values[2] : nullptr, kind == Kind::ilike);
      case Kind::nullif: first.null = first.null | holds(compare(first, IB_EQUAL, values[1])); return first;
      case Kind::cast: return cast(first, expression);
      case Kind::round: return rounded(first, values.size() > 1 ? values[1] : literal_value(builder_, std::int64_t{0}));
      case Kind::date_part: return date_part(expression.unit, first);
      case Kind::date_trunc: return date_trunc(expression.unit, first);
      case Kind::date_diff: return date_diff(expression.unit, first, values[1]);
      case Kind::interval:
        throw ValueError(
            fmt::format("{} can only be added to a date or a timestamp, or taken from one", excerpt(expression.text)));
      default: return values.size() > 1 ? arithmetic(kind, first, values[1]) : function_of(kind, first);
    }
  }

  FormulaBuilder& builder_;
  const ColumnSource& columns_;
};

}  // namespace

Value bind(const Expression& expression, FormulaBuilder& builder, const ColumnSource& columns) {
  return Binder(builder, columns).bind(expression);
}

}  // namespace isobit::table
