#include "csv/times.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cstdlib>

#include "csv/characters.hpp"
#include "csv/writer.hpp"

namespace isobit::csv {
namespace {

/// Removes two digits that make a number below `end`.
std::optional<int> take_pair(std::string_view& text, int end) {
  if (text.size() < 2 || !is_digit(text[0]) || !is_digit(text[1])) return std::nullopt;
  const int value = 10 * (text[0] - '0') + (text[1] - '0');
  text.remove_prefix(2);
  return value < end ? std::optional(value) : std::nullopt;
}

std::optional<int> read_offset(std::string_view text) {
  if (text == "Z" || text == "UTC") return 0;
  const int sign = take(text, "+") ? 1 : take(text, "-") ? -1 : 0;
  const std::optional<int> hours = take_pair(text, 24);
  const std::optional<int> minutes = !take(text, ":") && text.empty() ? 0 : take_pair(text, 60);
  if (sign == 0 || !hours || !minutes || !text.empty()) return std::nullopt;
  return sign * (60 * *hours + *minutes);
}

std::optional<std::int64_t> take_seconds(std::string_view& text) {
  if (!take(text, ":")) return 0;
  const std::optional<int> seconds = take_pair(text, 60);
  if (!seconds) return std::nullopt;
  std::int64_t microseconds = *seconds * microseconds_per_second;
  if (!take(text, ".")) return microseconds;
  std::int64_t weight = microseconds_per_second;
  for (const char digit : take_while(text, is_digit)) {
    weight /= 10;
    if (weight == 0 && digit != '0') return std::nullopt;
    microseconds += weight * (digit - '0');
  }
  return microseconds;
}

}  // namespace

std::optional<TimeOfDay> take_time(std::string_view& text) {
  constexpr std::size_t shortest_date = std::string_view("1/1/2024").size();
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || colon < shortest_date + 2 || !is_digit(text[colon - 1])) return std::nullopt;
  const std::size_t start = colon - (is_digit(text[colon - 2]) ? 2 : 1);
  if (text[start - 1] != ' ' && text[start - 1] != 'T') return std::nullopt;
  int hour = number_from<int>(text.substr(start, colon - start)).value_or(0);
  std::string_view rest = trimmed(text.substr(colon + 1));
  const std::optional<int> minute = take_pair(rest, 60);
  const std::optional<std::int64_t> seconds = take_seconds(rest);
  take(rest, " ");
  if (const bool is_late = equal_ignoring_case(rest, "PM"); is_late || equal_ignoring_case(rest, "AM")) {
    if (hour < 1 || hour > 12) return std::nullopt;
    hour = hour % 12 + (is_late ? 12 : 0);
    rest = {};
  }
  const std::optional<int> offset = read_offset(rest);
  if (hour > 23 || !minute || !seconds || (!offset && !rest.empty())) return std::nullopt;
  text = text.substr(0, start - 1);
  return TimeOfDay{(60 * hour + *minute) * microseconds_per_minute + *seconds, offset};
}

std::optional<int> fixed_offset(std::string_view zone) {
  return zone.empty() || zone == "Etc/UTC" || zone == "GMT" ? 0 : read_offset(zone);
}

std::string zone_name(int offset) {
  if (offset == 0) return "UTC";
  return fmt::format("{}{:02}:{:02}", offset < 0 ? '-' : '+', std::abs(offset) / 60, std::abs(offset) % 60);
}

std::string timestamp_text(std::int64_t microseconds, std::string_view zone) {
  const int offset = fixed_offset(zone).value_or(0);
  const std::int64_t local = microseconds % microseconds_per_day + offset * microseconds_per_minute;
  const std::int64_t time = (local + 2 * microseconds_per_day) % microseconds_per_day;
  const std::int64_t seconds = time / microseconds_per_second;
  std::string text = date_text(microseconds / microseconds_per_day + (local - time) / microseconds_per_day);
  text += fmt::format(FMT_COMPILE(" {:02}:{:02}:{:02}"), seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (const std::int64_t fraction = time % microseconds_per_second; fraction != 0) {
    text += fmt::format(".{:06}", fraction);
    text.resize(text.find_last_not_of('0') + 1);
  }
  return zone.empty() ? text : text + (offset == 0 ? "Z" : zone_name(offset));
}

}  // namespace isobit::csv
