#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace isobit::csv {

inline constexpr std::int64_t microseconds_per_second = 1'000'000;
inline constexpr std::int64_t microseconds_per_minute = 60 * microseconds_per_second;
inline constexpr std::int64_t microseconds_per_day = 1440 * microseconds_per_minute;

/// 0000-01-01 and 9999-12-31, and the first and the last microsecond of those.
inline constexpr std::int64_t first_date = -719528;
inline constexpr std::int64_t last_date = 2932896;
inline constexpr std::int64_t first_timestamp = first_date * microseconds_per_day;
inline constexpr std::int64_t last_timestamp = (last_date + 1) * microseconds_per_day - 1;

struct TimeOfDay {
  std::int64_t microseconds = 0;
  /// Minutes east of UTC.
  std::optional<int> offset = {};

  /// Since 1970 began, in UTC if there is an offset.
  [[nodiscard]] std::int64_t on(std::int64_t days) const {
    return days * microseconds_per_day + microseconds - offset.value_or(0) * microseconds_per_minute;
  }
};

/// Removes a time that follows a date after a space or a T: 6:30, 06:30:15.25, 6:30 PM, and then perhaps Z, UTC, +02,
/// +0200 or +02:00. One that is finer than a microsecond is no time.
std::optional<TimeOfDay> take_time(std::string_view& text);

/// The minutes east of UTC, if they are the same all year: for "UTC" or "+02:00", and 0 for no zone.
std::optional<int> fixed_offset(std::string_view zone);
std::string zone_name(int offset);

/// 2024-01-31 06:00:00, with any fraction. In a zone with a fixed offset it ends with that, and in another with Z.
std::string timestamp_text(std::int64_t microseconds, std::string_view zone);

}  // namespace isobit::csv
