#pragma once

#include <optional>
#include <span>
#include <utility>

#include "table/sql.hpp"
#include "table/sql_lexer.hpp"

namespace isobit::table {

/// A parser's place in a statement. Its errors give that place.
class SqlCursor {
 public:
  explicit SqlCursor(std::string_view sql) : sql_(sql), token_(next_sql_token(sql, 0)) {}

  [[nodiscard]] const SqlToken& token() const { return token_; }
  [[nodiscard]] SqlToken peek() const { return next_sql_token(sql_, token_.end); }
  SqlToken advance();
  /// Up to the end of the last token that was taken.
  [[nodiscard]] std::string_view text_from(std::size_t start) const { return sql_.substr(start, taken_end_ - start); }

  [[nodiscard]] bool at(SqlToken::Kind kind) const { return token_.kind == kind; }
  [[nodiscard]] bool at(std::string_view word) const;
  [[nodiscard]] bool next_is(std::string_view word) const;
  [[nodiscard]] bool at_name() const;
  /// A name that could not start the next clause.
  [[nodiscard]] bool at_alias() const;

  bool accept(std::string_view word);
  /// What goes with the first of these words that comes next.
  template <class Meaning, std::size_t Size>
  std::optional<Meaning> accept_one_of(const std::pair<std::string_view, Meaning> (&words)[Size]) {
    for (const auto& [word, meaning] : words) {
      if (accept(word)) return meaning;
    }
    return std::nullopt;
  }
  void expect(std::string_view word);
  std::string name(std::string_view wanted);
  /// With any sign. One with a point is a decimal. One with an exponent, or that needs more than 64 bits, is a float.
  Literal number();
  std::int64_t whole_number();

  [[noreturn]] void fail(std::string_view problem) const { fail_at(token_.start, problem); }
  [[noreturn]] void fail_at(std::size_t position, std::string_view problem) const {
    throw_sql_error(sql_, position, problem);
  }
  [[noreturn]] void refuse(std::string_view feature) const;
  [[noreturn]] void unexpected(std::string_view wanted) const;

 private:
  [[nodiscard]] const std::string_view* at_one_of(std::span<const std::string_view> words) const;

  std::string_view sql_;
  SqlToken token_;
  std::size_t taken_end_ = 0;
};

}  // namespace isobit::table
