#include "csv/traits.hpp"

#include <array>
#include <cmath>

#include "csv/dates.hpp"
#include "csv/times.hpp"

namespace isobit::csv {
namespace {

constexpr std::array<std::string_view, 13> markers{"",    "na",   "n/a",  "n.a.", "#n/a", "#na", "<na>",
                                                   "nan", "-nan", "+nan", "nat",  "null", "\\n"};
// The last two are the en dash and the em dash.
constexpr std::array<std::string_view, 9> wordlike_markers{"none", "nil", "missing",      "-",           "--",
                                                           "?",    ".",   "\xe2\x80\x93", "\xe2\x80\x94"};

Traits date_traits(const DateReadings& date) {
  const bool differ = date.day_first && date.month_first && date.day_first != date.month_first && !date.dotted;
  return (date.day_first ? 0 : trait::not_day_first_date) | (date.month_first ? 0 : trait::not_month_first_date) |
         (differ ? trait::two_dates : 0);
}

Traits date_and_time_traits(std::string_view text) {
  // Most words are ruled out by their ends: a date or a time ends with a digit, Z, UTC, AM or PM.
  const char last = to_lower(text.back());
  if (is_letter(last) && last != 'z' && last != 'c' && last != 'm') return trait::not_date;
  const std::optional<TimeOfDay> time = take_time(text);
  if (!time) return date_traits(read_date(text));
  const DateReadings date = read_date(text);
  // An offset could lead out of the years 0 to 9999.
  const std::int64_t instant = time->on(date.day_first.value_or(0));
  if (date_traits(date) == trait::not_date || instant < first_timestamp || instant > last_timestamp)
    return trait::not_date;
  return date_traits(date) | trait::time | (time->offset ? trait::offset : 0);
}

/// Most text. Neither a marker, a boolean nor an infinity starts so, and a date ends with a digit or has one near its
/// end.
bool is_plain_word(std::string_view text) {
  const char first = to_lower(text.front());
  if (!is_letter(first) || !is_letter(text.back()) || first == 'i') return false;
  if (text.size() <= 7 && text.size() > 1 && (first == 'n' || first == 'm' || first == 't' || first == 'f'))
    return false;
  return std::ranges::none_of(text.substr(text.size() - std::min(text.size(), std::string_view("0 UTC").size() + 1)),
                              is_digit);
}

/// Beyond ASCII, the spaces, minus and currency signs all start with one of two bytes.
bool may_start_number(char c) {
  if (static_cast<unsigned char>(c) > 127) return c == '\xc2' || c == '\xe2';
  return !is_letter(c) || to_lower(c) == 'i';
}

/// For a result of `respell_number`.
Traits range_traits(std::string_view plain) {
  const std::string_view digits = plain.substr(0, plain.find('e'));
  if (digits.size() == plain.size() && plain.size() < 300) return 0;
  const double value = double_from_plain(plain);
  const bool vanishes = value == 0 && digits.find_first_of("123456789") != std::string_view::npos;
  return std::isinf(value) || vanishes ? trait::beyond_double : 0;
}

Traits integer_traits(std::string_view plain) {
  if (const std::optional<std::int64_t> value = number_from<std::int64_t>(plain)) {
    return fits_double(magnitude_of(*value)) ? 0 : trait::inexact_integer;
  }
  // Some programs write a large float in full: its 17 digits, padded with zeros.
  take(plain, "-");
  return trait::beyond_int64 | range_traits(plain) | (plain.find_last_not_of('0') < 17 ? 0 : trait::inexact_integer);
}

}  // namespace

Traits marker_traits(std::string_view text) {
  text = trimmed(text);
  // Most words and numbers are ruled out by their start.
  const char first = text.empty() ? '\0' : to_lower(text.front());
  if (text.size() > 7 || is_digit(first) || (is_letter(first) && first != 'n' && first != 'm')) return 0;
  const auto matches = [&](std::string_view marker) { return equal_ignoring_case(text, marker); };
  if (std::ranges::any_of(markers, matches)) return trait::marker;
  return std::ranges::any_of(wordlike_markers, matches) ? trait::marker | trait::wordlike_marker : 0;
}

Traits Classifier::long_integer_traits(std::string_view text) {
  std::uint64_t magnitude = 0;
  const Traits sign = take(text, "-") ? trait::long_negative : 0;
  scan_digits(text.data(), magnitude);
  return sign | (fits_double(magnitude) ? 0 : trait::inexact_integer);
}

Traits Classifier::number_traits(std::string_view text, char decimal) {
  const bool point = decimal == '.';
  const std::optional<NumberForm> form = respell_number(text, decimal, plain_);
  if (!form) return point ? trait::not_point_number : trait::not_comma_number;
  Traits traits = form->leading_zero ? trait::leading_zero : 0;
  if (form->grouped) traits |= point ? trait::point_grouped : trait::comma_grouped;
  if (form->has_symbol) traits |= trait::symbol;
  if (form->like_code) traits |= trait::like_code;
  if (form->whole && plain_.starts_with('-') && plain_.size() > shortest_telephone_number)
    traits |= trait::long_negative;
  if (form->whole) return traits | integer_traits(plain_);
  return traits | range_traits(plain_) | (point ? trait::point_fraction : trait::comma_fraction);
}

Traits Classifier::classify_any(std::string_view text) {
  constexpr Traits other_value = trait::value | trait::not_boolean;
  if (is_plain_word(text)) return other_value | trait::not_date | trait::not_number | trait::only_text;
  if (const Traits marker = marker_traits(text)) return marker;
  if (const Traits date = date_and_time_traits(text); date != trait::not_date) {
    return other_value | trait::not_number | date;
  }
  Traits number = trait::not_number;
  if (may_start_number(text.front())) {
    number = number_traits(text, '.');
    // With neither mark in it, an integer reads the same both ways.
    if (plain_ != text || (number & ~(trait::long_negative | trait::inexact_integer)) != 0)
      number |= number_traits(text, ',');
  }
  if (number == trait::not_number) number |= trait::only_text;
  if ((number & trait::not_number) == 0) {
    if (text.find('.') != std::string_view::npos) number |= trait::two_numbers_with_point;
    if (text.find(',') != std::string_view::npos) number |= trait::two_numbers_with_comma;
  }
  return (read_boolean(text) ? trait::value : other_value) | trait::not_date | number;
}

}  // namespace isobit::csv
