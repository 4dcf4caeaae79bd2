#pragma once

#include <algorithm>
#include <string_view>

// These ignore the locale, unlike <cctype>.

namespace isobit::csv {

inline constexpr std::string_view no_break_space = "\xc2\xa0";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
inline bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

inline bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

/// Removes `prefix` if it is there.
inline bool take(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

/// Removes and returns the leading characters of a kind.
inline std::string_view take_while(std::string_view& text, bool (*belongs)(char)) {
  std::size_t count = 0;
  while (count < text.size() && belongs(text[count])) ++count;
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(count);
  return taken;
}

/// Without spaces, tabs or no-break spaces at either end.
inline std::string_view trimmed(std::string_view text) {
  while (take(text, " ") || take(text, "\t") || take(text, no_break_space)) {
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(no_break_space)) {
    text.remove_suffix(text.ends_with(no_break_space) ? no_break_space.size() : 1);
  }
  return text;
}

}  // namespace isobit::csv
