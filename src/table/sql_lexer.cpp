#include "table/sql_lexer.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>

#include "isobit/detail/text.hpp"
#include "isobit/error.hpp"

namespace isobit::table {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool starts_word(char c) { return is_letter(c) || c == '_' || (c & 0x80) != 0; }

std::size_t skip_blanks(std::string_view sql, std::size_t at) {
  while ((at = sql.find_first_not_of(" \t\r\n\f", at)) != npos) {
    if (sql.substr(at).starts_with("--")) {
      at = sql.find('\n', at);
    } else if (sql.substr(at).starts_with("/*")) {
      const std::size_t end = sql.find("*/", at + 2);
      if (end == npos) throw_sql_error(sql, at, "this comment never ends");
      at = end + 2;
    } else {
      return at;
    }
  }
  return sql.size();
}

/// A doubled closing mark stands for itself.
SqlToken quoted(std::string_view sql, std::size_t start) {
  const char mark = sql[start] == '[' ? ']' : sql[start];
  SqlToken token{mark == '\'' ? SqlToken::Kind::text : SqlToken::Kind::quoted_name, "", start, start + 1};
  while (true) {
    const std::size_t close = sql.find(mark, token.end);
    if (close == npos) throw_sql_error(sql, start, fmt::format("this {} is never closed", sql[start]));
    token.value += sql.substr(token.end, close - token.end);
    token.end = close + 1;
    if (token.end == sql.size() || sql[token.end] != mark) return token;
    token.value += sql[token.end++];
  }
}

/// Takes in any letters that follow, so that `12abc` is one bad number.
std::size_t number_end(std::string_view sql, std::size_t at) {
  const auto continues = [&] {
    const char c = sql[at];
    return is_digit(c) || starts_word(c) || c == '.' || ((c == '+' || c == '-') && (sql[at - 1] | 0x20) == 'e');
  };
  while (++at < sql.size() && continues()) {
  }
  return at;
}

}  // namespace

SqlToken next_sql_token(std::string_view sql, std::size_t position) {
  const std::size_t start = skip_blanks(sql, position);
  const std::string_view rest = sql.substr(start);
  const auto token = [&](SqlToken::Kind kind, std::size_t size) {
    return SqlToken{kind, std::string(rest.substr(0, size)), start, start + size};
  };
  if (rest.empty()) return token(SqlToken::Kind::end, 0);
  if (std::string_view("'\"`[").find(rest[0]) != npos) return quoted(sql, start);
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return token(SqlToken::Kind::number, number_end(rest, 0));
  }
  if (starts_word(rest[0])) {
    const auto* end = std::ranges::find_if(rest, [](char c) { return !starts_word(c) && !is_digit(c); });
    return token(SqlToken::Kind::word, end - rest.begin());
  }
  for (const std::string_view pair : {"<=", ">=", "<>", "!=", "==", "||", "::", "//"}) {
    if (rest.starts_with(pair)) return token(SqlToken::Kind::symbol, 2);
  }
  return token(SqlToken::Kind::symbol, 1);
}

void throw_sql_error(std::string_view sql, std::size_t position, std::string_view problem) {
  const std::string before = utf8::replace_invalid(sql.substr(0, position));
  const auto characters = utf8::distance(before.begin(), before.end());
  throw ValueError(fmt::format("SQL, at character {}: {}", characters + 1, problem));
}

}  // namespace isobit::table
