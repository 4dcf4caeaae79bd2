#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace isobit::csv {

/// Days since 1970-01-01 by either reading. They differ only for a date such as 01/02/2024.
struct DateReadings {
  std::optional<std::int32_t> day_first;
  std::optional<std::int32_t> month_first;
  /// Written as 01.02.2024, which by custom has the day first.
  bool dotted = false;
};

/// Removes a month's English name. Returns 0 if there is none.
unsigned take_month(std::string_view& text);

[[gnu::always_inline]] inline std::optional<std::int32_t> days_since_1970(unsigned year, unsigned month, unsigned day) {
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(year)), std::chrono::month(month),
                                         std::chrono::day(day)};
  // Every month has 28 days, which spares most dates the full check.
  if (month - 1 >= 12 || (day - 1 >= 28 && !date.ok())) return std::nullopt;
  return static_cast<std::int32_t>(std::chrono::sys_days(date).time_since_epoch().count());
}

/// Reads 2024-01-31 alone, and quickly. Returning the result from a call would take as long as reading it.
[[gnu::always_inline]] inline std::optional<std::int32_t> read_iso_date(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto digit = [&](std::size_t at) { return static_cast<unsigned>(text[at] - '0'); };
  if (std::max({digit(0), digit(1), digit(2), digit(3), digit(5), digit(6), digit(8), digit(9)}) > 9)
    return std::nullopt;
  return days_since_1970(1000 * digit(0) + 100 * digit(1) + 10 * digit(2) + digit(3), 10 * digit(5) + digit(6),
                         10 * digit(8) + digit(9));
}

/// Reads 2024-01-31, 2024/01/31, 31/01/2024, 1-31-2024, 31.01.2024, 31 Jan 2024, 31-Jan-2024 and January 31, 2024.
DateReadings read_date(std::string_view text);

}  // namespace isobit::csv
