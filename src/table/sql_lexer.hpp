#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace isobit::table {

struct SqlToken {
  enum class Kind : std::uint8_t { end, word, quoted_name, text, number, symbol };

  Kind kind = Kind::end;
  /// Without any quotes.
  std::string value;
  std::size_t start = 0;
  std::size_t end = 0;
};

/// The first token from `position` on, after any spaces and comments.
SqlToken next_sql_token(std::string_view sql, std::size_t position);

[[noreturn]] void throw_sql_error(std::string_view sql, std::size_t position, std::string_view problem);

}  // namespace isobit::table
