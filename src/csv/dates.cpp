#include "csv/dates.hpp"

#include <array>

#include "csv/characters.hpp"

namespace isobit::csv {
namespace {

unsigned value_of(std::string_view digits) {
  unsigned value = 0;
  for (const char digit : digits) value = 10 * value + static_cast<unsigned>(digit - '0');
  return value;
}

std::optional<std::int32_t> days_of(std::string_view year, unsigned month, std::string_view day) {
  if (year.size() != 4 || day.size() > 2) return std::nullopt;
  return days_since_1970(value_of(year), month, value_of(day));
}

DateReadings either_way(std::optional<std::int32_t> days) { return {days, days}; }

}  // namespace

unsigned take_month(std::string_view& text) {
  constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                    "may",       "june",     "july",     "august",
                                                    "september", "october",  "november", "december"};
  const std::string_view word = take_while(text, is_letter);
  for (unsigned month = 0; month < months.size() && word.size() >= 3; ++month) {
    if (equal_ignoring_case(word, months[month].substr(0, word.size()))) return month + 1;
  }
  return 0;
}

DateReadings read_date(std::string_view text) {
  text = trimmed(text);
  constexpr std::size_t shortest = std::string_view("1/1/2024").size();
  constexpr std::size_t longest = std::string_view("September 30, 2024").size();
  if (text.size() < shortest || text.size() > longest || !is_digit(text.back())) return {};

  const std::string_view first = take_while(text, is_digit);
  if (first.empty()) {
    const unsigned month = take_month(text);
    if (!take(text, " ")) return {};
    const std::string_view day = take_while(text, is_digit);
    if (!take(text, ", ") && !take(text, " ")) return {};
    const std::string_view year = take_while(text, is_digit);
    return text.empty() ? either_way(days_of(year, month, day)) : DateReadings{};
  }

  const std::string_view mark = text.substr(0, 1);
  if (mark != "-" && mark != "/" && mark != "." && mark != " ") return {};
  text.remove_prefix(1);
  const std::string_view second = take_while(text, is_digit);
  const unsigned month = second.empty() ? take_month(text) : value_of(second);
  if (second.size() > 2 || !take(text, mark)) return {};
  const std::string_view third = take_while(text, is_digit);
  if (!text.empty()) return {};
  if (second.empty()) return either_way(days_of(third, month, first));
  if (mark == " ") return {};
  if (first.size() == 4) {
    // 2024.1.3 is more often a version.
    if (mark == "." && second.size() + third.size() != 4) return {};
    return either_way(days_of(first, month, third));
  }
  if (first.size() > 2) return {};
  return {days_of(third, month, first), days_of(third, value_of(first), second), mark == "."};
}

}  // namespace isobit::csv
