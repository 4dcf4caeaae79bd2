#include "csv/traits.hpp"

#include <array>

#include "csv/dates.hpp"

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

Traits Classifier::number_traits(std::string_view text, char decimal) {
  const bool point = decimal == '.';
  const std::optional<NumberForm> form = respell_number(text, decimal, plain_);
  if (!form) return point ? trait::not_point_number : trait::not_comma_number;
  Traits traits = form->leading_zero ? trait::leading_zero : 0;
  if (form->grouped) traits |= point ? trait::point_grouped : trait::comma_grouped;
  if (!form->whole) return traits | (point ? trait::point_fraction : trait::comma_fraction);
  return traits | (integer_from_plain(plain_) ? 0 : trait::beyond_int64);
}

Traits Classifier::classify_any(std::string_view text) {
  if (const Traits marker = marker_traits(text)) return marker;
  const Traits date = date_traits(read_date(text));
  if (date != trait::not_date) {
    return trait::value | trait::not_number | date;
  }
  Traits number = trait::not_number;
  if (!is_letter(text.front()) || to_lower(text.front()) == 'i') {
    number = number_traits(text, '.') | number_traits(text, ',');
  }
  if (number == trait::not_number) number |= trait::only_text;
  if ((number & trait::not_number) == 0) {
    if (text.find('.') != std::string_view::npos) number |= trait::two_numbers_with_point;
    if (text.find(',') != std::string_view::npos) number |= trait::two_numbers_with_comma;
  }
  return trait::value | trait::not_date | number;
}

}  // namespace isobit::csv
