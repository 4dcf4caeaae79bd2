#pragma once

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

/// Reads 2024-01-31 alone, and quickly.
std::optional<std::int32_t> read_iso_date(std::string_view text);

/// Reads 2024-01-31, 2024/01/31, 31/01/2024, 1-31-2024, 31.01.2024, 31 Jan 2024, 31-Jan-2024 and January 31, 2024.
DateReadings read_date(std::string_view text);

}  // namespace isobit::csv
