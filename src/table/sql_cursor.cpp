#include "table/sql_cursor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "io/printable.hpp"
#include "isobit/detail/text.hpp"

namespace isobit::table {
namespace {

/// A column with one of these names needs quotes.
constexpr std::string_view reserved_words[]{"AND",   "AS",     "BETWEEN", "CASE",   "DISTINCT", "EXISTS", "FROM",
                                            "GROUP", "HAVING", "IN",      "IS",     "JOIN",     "LIMIT",  "NOT",
                                            "NULL",  "OR",     "ORDER",   "SELECT", "UNION",    "WHERE"};

constexpr std::string_view unsupported_words[]{"ALL",   "ALTER",   "AT",     "COLLATE",   "CREATE", "CROSS", "DELETE",
                                               "DROP",  "EXCEPT",  "EXISTS", "EXPLAIN",   "FETCH",  "FULL",  "GLOB",
                                               "INNER", "INSERT",  "INTO",   "INTERSECT", "JOIN",   "LEFT",  "MATCH",
                                               "OVER",  "NATURAL", "PRAGMA", "QUALIFY",   "REGEXP", "RIGHT", "SIMILAR",
                                               "UNION", "UPDATE",  "VALUES", "WITH",      "WINDOW", "WITHIN"};

bool spells(const SqlToken& token, std::string_view word) {
  return (token.kind == SqlToken::Kind::word || token.kind == SqlToken::Kind::symbol) &&
         equal_ignoring_case(token.value, word);
}

}  // namespace

SqlToken SqlCursor::advance() {
  taken_end_ = token_.end;
  return std::exchange(token_, next_sql_token(sql_, token_.end));
}

bool SqlCursor::at(std::string_view word) const { return spells(token_, word); }
bool SqlCursor::next_is(std::string_view word) const { return spells(peek(), word); }

const std::string_view* SqlCursor::at_one_of(std::span<const std::string_view> words) const {
  const auto found = std::ranges::find_if(words, [&](std::string_view word) { return at(word); });
  return found == words.end() ? nullptr : &*found;
}

bool SqlCursor::at_name() const {
  return at(SqlToken::Kind::quoted_name) || (at(SqlToken::Kind::word) && at_one_of(reserved_words) == nullptr);
}

bool SqlCursor::at_alias() const { return at_name() && !at("OFFSET") && at_one_of(unsupported_words) == nullptr; }

bool SqlCursor::accept(std::string_view word) {
  if (!at(word)) return false;
  advance();
  return true;
}

void SqlCursor::expect(std::string_view word) {
  if (!accept(word)) unexpected(word.size() == 1 ? fmt::format("'{}'", word) : std::string(word));
}

std::string SqlCursor::name(std::string_view wanted) {
  if (!at_name()) unexpected(wanted);
  return advance().value;
}

Literal SqlCursor::number() {
  std::string text = accept("-") ? "-" : "";
  if (!at(SqlToken::Kind::number)) unexpected("a number");
  text += token_.value;
  const auto read = [&](auto& value) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return end == text.data() + text.size() ? error : std::errc::invalid_argument;
  };
  double real = 0;
  if (const std::errc error = read(real); error != std::errc()) {
    fail(
        fmt::format("{} is {}", excerpt(text), error == std::errc::invalid_argument ? "not a number" : "out of range"));
  }
  advance();
  if (std::int64_t integer = 0; read(integer) == std::errc()) return integer;
  const auto decimal = text.find_first_of("eE") == std::string::npos ? csv::read_decimal(text) : std::nullopt;
  return decimal ? Literal(*decimal) : Literal(real);
}

std::int64_t SqlCursor::whole_number() {
  const std::size_t start = token_.start;
  const Literal value = at(SqlToken::Kind::number) ? number() : Literal();
  if (!std::holds_alternative<std::int64_t>(value)) fail_at(start, "expected a whole number, 0 or more");
  return std::get<std::int64_t>(value);
}

void SqlCursor::refuse(std::string_view feature) const {
  fail(fmt::format("{} is not supported{}", feature, duckdb_advice));
}

void SqlCursor::unexpected(std::string_view wanted) const {
  if (const std::string_view* word = at_one_of(unsupported_words)) refuse(*word);
  if (at("SELECT") || (at("(") && next_is("SELECT"))) refuse("a subquery or second statement");
  constexpr std::string_view operators[]{"||", "&", "|", "^", "~"};
  if (const std::string_view* symbol = at_one_of(operators)) refuse(fmt::format("the operator '{}'", *symbol));
  if (at(SqlToken::Kind::end)) fail(fmt::format("expected {}, but the query ends", wanted));
  const bool may_be_name = at(SqlToken::Kind::word) || at(".") || at("$");
  fail(fmt::format("expected {}, but found {}{}", wanted, excerpt(sql_.substr(token_.start, token_.end - token_.start)),
                   may_be_name ? "; a name with spaces or signs, or that is a keyword, goes in double quotes" : ""));
}

}  // namespace isobit::table
