#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "csv/characters.hpp"
#include "io/printable.hpp"
#include "isobit/detail/text.hpp"
#include "isobit/error.hpp"
#include "table/dialect.hpp"
#include "table/sql_cursor.hpp"

namespace isobit::table {
namespace {

using namespace table_dialect;
using Token = SqlToken::Kind;
using Kind = Expression::Kind;
template <class Meaning>
using Word = std::pair<std::string_view, Meaning>;

/// What follows a statement's tree does so by recursion.
constexpr int max_height = 256;
constexpr int max_quantile_places = 9;

struct Signature {
  Kind kind;
  std::size_t fewest = 1;
  std::size_t most = 1;
};

constexpr Word<Signature> functions[]{{"abs", {Kind::abs}},
                                      {"round", {Kind::round, 1, 2}},
                                      {"floor", {Kind::floor}},
                                      {"ceil", {Kind::ceil}},
                                      {"ceiling", {Kind::ceil}},
                                      {"sqrt", {Kind::sqrt}},
                                      {"exp", {Kind::exp}},
                                      {"ln", {Kind::ln}},
                                      {"log10", {Kind::log10}},
                                      {"pow", {Kind::power, 2, 2}},
                                      {"power", {Kind::power, 2, 2}},
                                      {"coalesce", {Kind::coalesce, 1, max_sql_list_items}},
                                      {"ifnull", {Kind::coalesce, 2, 2}},
                                      {"nullif", {Kind::nullif, 2, 2}},
                                      {"date_part", {Kind::date_part}},
                                      {"extract", {Kind::date_part}},
                                      {"date_trunc", {Kind::date_trunc}},
                                      {"date_diff", {Kind::date_diff, 2, 2}}};

constexpr Word<Kind> aggregates[]{{"count", Kind::count},
                                  {"sum", Kind::sum},
                                  {"avg", Kind::avg},
                                  {"min", Kind::min},
                                  {"max", Kind::max},
                                  {"stddev", Kind::stddev},
                                  {"stddev_samp", Kind::stddev},
                                  {"median", Kind::quantile_cont},
                                  {"quantile_cont", Kind::quantile_cont},
                                  {"quantile_disc", Kind::quantile_disc},
                                  {"quantile", Kind::quantile_disc}};

constexpr Word<TimeUnit> time_units[]{
    {"year", TimeUnit::year},     {"quarter", TimeUnit::quarter}, {"month", TimeUnit::month},
    {"week", TimeUnit::week},     {"day", TimeUnit::day},         {"hour", TimeUnit::hour},
    {"minute", TimeUnit::minute}, {"second", TimeUnit::second},   {"dow", TimeUnit::dow},
    {"dayofweek", TimeUnit::dow}, {"isodow", TimeUnit::isodow},   {"doy", TimeUnit::doy},
    {"dayofyear", TimeUnit::doy}};

constexpr Word<ColumnType> type_names[]{
    {"INTEGER", ColumnType::integer}, {"INT", ColumnType::integer},     {"BIGINT", ColumnType::integer},
    {"DOUBLE", ColumnType::floating}, {"FLOAT", ColumnType::floating},  {"REAL", ColumnType::floating},
    {"DECIMAL", ColumnType::decimal}, {"NUMERIC", ColumnType::decimal}, {"BOOLEAN", ColumnType::boolean},
    {"DATE", ColumnType::date},       {"TEXT", ColumnType::text},       {"TIMESTAMP", ColumnType::timestamp},
    {"VARCHAR", ColumnType::text}};

constexpr int unequal = IB_LESS | IB_GREATER | IB_UNORDERED;
constexpr Word<int> comparisons[]{{"=", IB_EQUAL},
                                  {"==", IB_EQUAL},
                                  {"<>", unequal},
                                  {"!=", unequal},
                                  {"<", IB_LESS},
                                  {">", IB_GREATER},
                                  {"<=", IB_LESS | IB_EQUAL},
                                  {">=", IB_GREATER | IB_EQUAL}};
constexpr Word<Kind> additions[]{{"+", Kind::add}, {"-", Kind::subtract}};
constexpr Word<Kind> multiplications[]{
    {"*", Kind::multiply}, {"/", Kind::divide}, {"//", Kind::quotient}, {"%", Kind::remainder}};
constexpr Word<Kind> searches[]{
    {"IN", Kind::in_list}, {"BETWEEN", Kind::between}, {"LIKE", Kind::like}, {"ILIKE", Kind::ilike}};

std::optional<TimeUnit> unit_named(std::string_view name) {
  if (name.ends_with('s') || name.ends_with('S')) name.remove_suffix(1);
  for (const auto& [word, unit] : time_units) {
    if (equal_ignoring_case(name, word)) return unit;
  }
  return std::nullopt;
}

template <class... Operands>
Expression node_of(Kind kind, Operands&&... operands) {
  Expression node{.kind = kind};
  (node.operands.push_back(std::forward<Operands>(operands)), ...);
  return node;
}

class Parser : SqlCursor {
 public:
  using SqlCursor::SqlCursor;

  Statement statement() {
    Statement result;
    expect("SELECT");
    result.distinct = accept("DISTINCT");
    if (result.distinct && at("ON") && next_is("(")) refuse("DISTINCT ON");
    result.items = list_of(&Parser::select_item);
    expect("FROM");
    std::string table = name("the table's name");
    if (accept("AS") || at_alias()) table = name("a name for the table");
    if (at(",")) refuse("a query reads one table: JOIN");
    if (accept("WHERE")) result.where = without_aggregates("WHERE");
    if (accept_with_by("GROUP")) result.group_by = list_of(&Parser::expression);
    if (accept("HAVING")) result.having = expression();
    if (accept_with_by("ORDER")) result.order_by = list_of(&Parser::order_item);
    if (accept("LIMIT")) result.limit = whole_number();
    if (accept("OFFSET")) result.offset = whole_number();
    accept(";");
    if (!at(Token::end)) unexpected("the end of the query");
    for (const SqlToken& qualifier : qualifiers_) {
      if (equal_ignoring_case(qualifier.value, table)) continue;
      fail_at(qualifier.start,
              fmt::format("{} is not the table, which is {}; a name with a point goes in double quotes",
                          excerpt(qualifier.value), excerpt(table)));
    }
    return result;
  }

 private:
  bool accept_with_by(std::string_view word) {
    if (!accept(word)) return false;
    expect("BY");
    return true;
  }

  template <class Item>
  std::vector<Item> list_of(Item (Parser::*item)()) {
    std::vector<Item> items;
    do {
      if (items.size() == max_sql_list_items) fail(fmt::format("a list may have at most {} items", max_sql_list_items));
      items.push_back((this->*item)());
    } while (accept(","));
    return items;
  }

  SelectItem select_item() {
    SelectItem item{accept("*") ? Expression{.kind = Kind::every_column} : expression()};
    if (item.expression.kind == Kind::every_column) return item;
    // Without AS, `SELECT Origin State` would hide a missing pair of quotes behind a column that does not exist.
    if ((item.expression.kind != Kind::column && at_alias()) || accept("AS"))
      item.alias = name("a name for the result");
    return item;
  }

  OrderItem order_item() {
    OrderItem item{expression()};
    item.descending = !accept("ASC") && accept("DESC");
    item.nulls_first = !item.descending;
    if (accept("NULLS")) {
      item.nulls_first = accept("FIRST");
      if (!item.nulls_first && !accept("LAST")) unexpected("FIRST or LAST");
    }
    return item;
  }

  /// Completes a node whose text began at `start`.
  Expression finished(std::size_t start, Expression node) {
    node.text = text_from(start);
    for (const Expression& operand : node.operands) node.height = std::max(node.height, operand.height + 1);
    if (node.height > max_height) fail(fmt::format("an expression may chain at most {} operations", max_height));
    return node;
  }

  Expression nested(Expression (Parser::*part)()) {
    if (depth_++ > max_sql_nesting) fail(fmt::format("brackets and NOT may nest at most {} deep", max_sql_nesting));
    Expression result = (this->*part)();
    --depth_;
    return result;
  }

  Expression expression() { return nested(&Parser::disjunction); }

  Expression without_aggregates(std::string_view place) {
    const std::string_view outer = std::exchange(place_without_aggregates_, place);
    Expression result = expression();
    place_without_aggregates_ = outer;
    return result;
  }

  Expression joined(Kind kind, std::string_view word, Expression (Parser::*part)()) {
    const std::size_t start = token().start;
    Expression node = node_of(kind, (this->*part)());
    while (accept(word)) {
      if (node.operands.size() > max_sql_conditions) too_many_conditions();
      node.operands.push_back((this->*part)());
    }
    return node.operands.size() == 1 ? std::move(node.operands[0]) : finished(start, std::move(node));
  }

  [[noreturn]] void too_many_conditions() const {
    fail(fmt::format("a query may have at most {} conditions", max_sql_conditions));
  }

  Expression disjunction() { return joined(Kind::any, "OR", &Parser::conjunction); }
  Expression conjunction() { return joined(Kind::all, "AND", &Parser::inversion); }

  Expression inversion() {
    const std::size_t start = token().start;
    return accept("NOT") ? finished(start, node_of(Kind::inversion, nested(&Parser::inversion))) : predicate();
  }

  Expression predicate() {
    const std::size_t start = token().start;
    Expression node = node_of(Kind::comparison, sum());
    bool negated = false;
    if (const std::optional<int> outcomes = accept_one_of(comparisons)) {
      node.outcomes = *outcomes;
      node.operands.push_back(sum());
    } else if (accept("IS")) {
      node.kind = Kind::is_null;
      negated = accept("NOT");
      if (at("TRUE") || at("FALSE") || at("DISTINCT")) refuse("IS " + token().value);
      expect("NULL");
    } else {
      negated = accept("NOT");
      const std::optional<Kind> search = accept_one_of(searches);
      if (!search && negated) unexpected("BETWEEN, IN or LIKE");
      if (!search) return std::move(node.operands[0]);
      node.kind = *search;
      add_search_operands(node);
    }
    if (++conditions_ > max_sql_conditions) too_many_conditions();
    node = finished(start, std::move(node));
    return negated ? finished(start, node_of(Kind::inversion, std::move(node))) : node;
  }

  void add_search_operands(Expression& node) {
    if (node.kind == Kind::in_list) {
      expect("(");
      do {
        node.operands.push_back(nested(&Parser::sum));
      } while (accept(","));
      return expect(")");
    }
    node.operands.push_back(sum());
    if (node.kind == Kind::between) expect("AND");
    if (node.kind == Kind::between || accept("ESCAPE")) node.operands.push_back(sum());
  }

  template <class Signs>
  Expression chain(const Signs& signs, Expression (Parser::*part)()) {
    const std::size_t start = token().start;
    Expression left = (this->*part)();
    while (const std::optional<Kind> kind = accept_one_of(signs)) {
      left = finished(start, node_of(*kind, std::move(left), (this->*part)()));
    }
    return left;
  }

  Expression sum() { return chain(additions, &Parser::product); }
  Expression product() { return chain(multiplications, &Parser::factor); }

  Expression factor() {
    const std::size_t start = token().start;
    if (accept("+")) return nested(&Parser::factor);
    if (at("-") && peek().kind != Token::number) {
      advance();
      return finished(start, node_of(Kind::negative, nested(&Parser::factor)));
    }
    Expression node = finished(start, primary());
    while (accept("::")) node = finished(start, cast_of(std::move(node)));
    if (at("COLLATE") && next_is("BINARY")) {
      advance();
      advance();
      node.by_bytes = true;
    }
    return node;
  }

  Expression primary() {
    if (at(Token::number) || at("-")) return {.literal = number()};
    if (at(Token::text)) return {.literal = advance().value};
    if (accept("NULL")) return {};
    if (accept("TRUE")) return {.literal = true};
    if (accept("FALSE")) return {.literal = false};
    if (accept("CASE")) return case_expression();
    if (accept("(")) {
      Expression inner = expression();
      expect(")");
      return inner;
    }
    if (!at_name()) unexpected("a column's name or a value");
    const SqlToken next = peek();
    if ((at("DATE") || at("TIMESTAMP")) && next.kind == Token::text) {
      const ColumnType type = accept_one_of(type_names).value_or(ColumnType::date);
      return {.kind = Kind::cast, .operands = {{.literal = advance().value}}, .type = type};
    }
    if (at("INTERVAL") && (next.kind == Token::text || next.kind == Token::number || next_is("("))) return interval();
    return at(Token::word) && next_is("(") ? call() : column();
  }

  Expression column() {
    if (next_is(".")) {
      qualifiers_.push_back(advance());
      advance();
      if (depth_ == 1 && accept("*")) return {.kind = Kind::every_column};
    }
    return {.kind = Kind::column, .name = name("a column's name")};
  }

  Expression case_expression() {
    Expression node = at("WHEN") ? node_of(Kind::choice) : node_of(Kind::match, expression());
    do {
      expect("WHEN");
      if (node.operands.size() > 2 * max_sql_list_items)
        fail(fmt::format("a list may have at most {} items", max_sql_list_items));
      node.operands.push_back(expression());
      expect("THEN");
      node.operands.push_back(expression());
    } while (at("WHEN"));
    node.operands.push_back(accept("ELSE") ? expression() : Expression{.text = "NULL"});
    expect("END");
    return node;
  }

  Expression cast_of(Expression operand) {
    Expression node = node_of(Kind::cast, std::move(operand));
    const std::optional<ColumnType> type = accept_one_of(type_names);
    if (!type) at(Token::word) ? refuse("the type " + excerpt(token().value)) : unexpected("a type");
    node.type = *type;
    if (type == ColumnType::floating) accept("PRECISION");
    if (type != ColumnType::decimal) return node;
    const std::size_t start = token().start;
    expect("(");
    const std::int64_t precision = whole_number();
    const std::int64_t scale = accept(",") ? whole_number() : 0;
    expect(")");
    if (precision < 1 || precision > 38 || scale > std::min<std::int64_t>(precision, csv::max_decimal_scale))
      fail_at(start, "DECIMAL takes from 1 to 38 digits, of which up to 18 follow the point");
    node.precision = static_cast<int>(precision);
    node.scale = static_cast<int>(scale);
    return node;
  }

  TimeUnit time_unit(std::string_view word, bool needs_length) const {
    const std::optional<TimeUnit> unit = unit_named(word);
    if (unit && (!needs_length || *unit <= TimeUnit::second)) return *unit;
    fail(fmt::format("expected year, quarter, month, week, day, hour, minute{}, but found {}",
                     needs_length ? " or second" : ", second, dow, isodow or doy", excerpt(word)));
  }

  /// INTERVAL 3 DAY, INTERVAL '3' DAY, INTERVAL '3 days' or INTERVAL (n + 1) DAY.
  Expression interval() {
    advance();
    Expression node = node_of(Kind::interval);
    std::string unit;
    if (at(Token::text)) {
      const std::string_view text = csv::trimmed(token().value);
      const std::size_t gap = std::min(text.find(' '), text.size());
      const std::optional<std::int64_t> count = number_from<std::int64_t>(text.substr(0, gap));
      if (!count) fail(fmt::format("{} is not an interval; write a whole number and one unit", excerpt(text)));
      node.operands.push_back({.literal = *count});
      unit = csv::trimmed(text.substr(gap));
      if (unit.empty()) advance();
    } else {
      node.operands.push_back(primary());
    }
    node.unit = time_unit(unit.empty() ? token().value : unit, true);
    advance();
    return node;
  }

  Expression call() {
    const std::string word = token().value;
    const std::size_t start = token().start;
    if (const std::optional<Kind> kind = accept_one_of(aggregates)) {
      if (!place_without_aggregates_.empty())
        fail_at(start, fmt::format("the aggregate {} is not allowed in {}", excerpt(word), place_without_aggregates_));
      return aggregate(*kind, equal_ignoring_case(word, "median"));
    }
    if (accept("CAST")) {
      expect("(");
      Expression operand = expression();
      expect("AS");
      Expression node = cast_of(std::move(operand));
      expect(")");
      return node;
    }
    const std::optional<TimeUnit> part = unit_named(word);
    const std::optional<Signature> signature = part ? Signature{Kind::date_part} : accept_one_of(functions);
    if (!signature) refuse("the function " + excerpt(word));
    if (part) advance();
    expect("(");
    Expression node{.kind = signature->kind, .unit = part.value_or(TimeUnit::day)};
    if (!part && node.kind >= Kind::date_part) {
      node.unit = time_unit(token().value, node.kind != Kind::date_part);
      advance();
      expect(equal_ignoring_case(word, "extract") ? "FROM" : ",");
    }
    node.operands = list_of(&Parser::expression);
    expect(")");
    if (node.operands.size() < signature->fewest || node.operands.size() > signature->most)
      fail_at(start, fmt::format("{} cannot take {}", excerpt(word), count_of(node.operands.size(), "value")));
    return node;
  }

  Expression aggregate(Kind kind, bool is_median) {
    expect("(");
    if (at("DISTINCT") && kind != Kind::count) refuse("DISTINCT in an aggregate other than count");
    Expression node{.kind = accept("DISTINCT") ? Kind::count_distinct : kind};
    if (at("*") && node.kind != Kind::count) fail("only count takes '*'");
    node.operands.push_back(accept("*") ? Expression{.literal = true} : without_aggregates("another aggregate"));
    if (kind >= Kind::quantile_cont) node.literal = is_median ? csv::Decimal{5, 1} : fraction();
    expect(")");
    if (at("FILTER") && next_is("(")) {
      const std::size_t start = advance().start;
      expect("(");
      expect("WHERE");
      node.operands[0] = finished(
          start, node_of(Kind::choice, without_aggregates("FILTER"), std::move(node.operands[0]), Expression()));
      expect(")");
    }
    return node;
  }

  csv::Decimal fraction() {
    expect(",");
    const std::size_t start = token().start;
    const Literal value = at(Token::number) ? number() : Literal();
    csv::Decimal share{-1, 0};
    if (const auto* whole = std::get_if<std::int64_t>(&value)) share.units = *whole;
    if (const auto* decimal = std::get_if<csv::Decimal>(&value)) share = *decimal;
    if (share.units < 0 || share.units > csv::power_of_ten(share.scale) || share.scale > max_quantile_places)
      fail_at(start, fmt::format("a quantile takes one number from 0 to 1, with up to {} places", max_quantile_places));
    return share;
  }

  std::vector<SqlToken> qualifiers_;
  std::string_view place_without_aggregates_;
  int depth_ = 0;
  int conditions_ = 0;
};

}  // namespace

bool Expression::has_aggregate() const {
  return is_aggregate() || std::ranges::any_of(operands, &Expression::has_aggregate);
}

bool Expression::operator==(const Expression& other) const {
  const auto meaning = [](const Expression& node) {
    return std::tie(node.kind, node.column, node.outcomes, node.unit, node.type, node.precision, node.scale,
                    node.literal, node.operands);
  };
  return meaning(*this) == meaning(other);
}

Statement parse_sql(std::string_view sql) {
  if (sql.size() > max_sql_bytes) throw ValueError(fmt::format("a query may be at most {} bytes long", max_sql_bytes));
  return Parser(sql).statement();
}

}  // namespace isobit::table
