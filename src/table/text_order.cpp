#include "table/text_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "csv/dates.hpp"
#include "csv/numbers.hpp"
#include "io/printable.hpp"

namespace isobit::table {
namespace {

using namespace csv;

enum class TextKind : std::uint8_t { number, sorted_date, unsorted_date, word };

/// Starts as 1/2/24, 31.01.2024 10:00 or 5-Jan-24 does.
bool starts_with_day_or_month(std::string_view text) {
  const auto is_day = [](std::string_view digits) {
    return digits.size() == 1 || (digits.size() == 2 && digits <= "31");
  };
  const std::string_view first = take_while(text, is_digit);
  const std::string_view mark = text.substr(0, 1);
  if (!is_day(first) || (mark != "/" && mark != "-" && mark != ".")) return false;
  text.remove_prefix(1);
  const std::string_view second = take_while(text, is_digit);
  if ((second.empty() ? take_while(text, is_letter).size() < 3 : !is_day(second)) || !take(text, mark)) return false;
  const std::size_t year = take_while(text, is_digit).size();
  // 1.2.10 is a version.
  return (year == 4 || (year == 2 && (mark != "." || second.size() == 2))) && (text.empty() || text.front() == ' ');
}

int value_of(std::string_view digits) {
  return digits.size() > 4 ? 0 : static_cast<int>(number_from<std::int64_t>(digits).value_or(0));
}
bool is_year(std::string_view text) { return value_of(text) >= 1800 && value_of(text) <= 2200; }
bool is_gap(char c) { return c == ' ' || c == '-' || c == '/' || c == '.' || c == ',' || c == '\''; }

/// Starts as Jan 2024, Jan-24, 5 March or Fri, 05 Jan 2024 does, but not as the code MAR-001.
bool names_month(std::string_view text) {
  if (text.size() > 3 && std::string_view("Mon Tue Wed Thu Fri Sat Sun").find(text.substr(0, 3)) % 4 == 0) {
    take_while(text, is_letter);
    take_while(text, is_gap);
  }
  std::string_view number = take_while(text, is_digit);
  take_while(text, is_gap);
  if (take_month(text) == 0) return false;
  take_while(text, is_gap);
  if (number.empty()) number = take_while(text, is_digit);
  return !number.empty() && (number.size() <= 2 || is_year(number)) && (text.empty() || !is_letter(text.front()));
}

/// January, Sept. or MON.
bool is_calendar_name(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  for (const std::string_view day : {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) {
    if (text.size() >= 3 && equal_ignoring_case(text, day.substr(0, text.size()))) return true;
  }
  return take_month(text) != 0 && text.empty();
}

/// May is also a person, and Sun a kind of weather, so it takes several, and few other words.
template <class Text>
bool are_calendar_names(std::span<const Text> texts) {
  constexpr std::size_t most_spellings = 256;
  const auto count = texts.size() > most_spellings ? 0 : std::ranges::count_if(texts, is_calendar_name);
  return count >= 2 && 4 * count >= 3 * std::ssize(texts);
}

/// 12/23 or 31/01, either part of which may be the one that counts most.
bool is_short_date(std::string_view text) {
  if (text.size() != 5 || text[2] != '/') return false;
  const int least = std::min(value_of(text.substr(0, 2)), value_of(text.substr(3)));
  return least >= 1 && least <= 12;
}

/// A rising count for 12/2023 or Q4 2023.
std::optional<int> read_part_of_year(std::string_view text) {
  const bool is_quarter = take(text, "Q");
  const int part = value_of(take_while(text, is_digit));
  if (!take(text, "/") && !take(text, "-") && !(is_quarter && take(text, " "))) return std::nullopt;
  return part >= 1 && part <= 12 && is_year(text) ? std::optional(12 * value_of(text) + part) : std::nullopt;
}

constexpr std::size_t iso_date_size = std::string_view("2024-01-31").size();

/// What follows an ISO date and the character after it.
std::string_view time_after_date(std::string_view text) {
  return text.substr(std::min(text.size(), iso_date_size + 1));
}

struct Moment {
  double place = 0;
  int offset_minutes = 0;
};

/// Of an ISO date with any time and offset, or of a part of a year.
std::optional<Moment> read_moment(std::string_view text) {
  if (const std::optional<int> part = read_part_of_year(text)) return Moment{static_cast<double>(*part)};
  const std::optional<std::int32_t> days = read_iso_date(text.substr(0, iso_date_size));
  if (!days) return std::nullopt;
  if (text.size() < iso_date_size + 4 || text[iso_date_size + 3] != ':') return Moment{86400.0 * *days};
  text = time_after_date(text);
  const auto take_pair = [&] {
    const std::string_view digits = text.substr(0, 2);
    if (!std::ranges::all_of(digits, is_digit)) return 0;
    take(text, digits);
    take(text, ":");
    return value_of(digits);
  };
  const auto take_minutes = [&] {
    const int hours = take_pair();
    return 60 * hours + take_pair();
  };
  const int minutes = take_minutes();
  const int seconds = take_pair();
  take_while(text, [](char c) { return is_digit(c) || c == '.' || c == ',' || c == ' '; });
  const int sign = take(text, "+") ? 1 : take(text, "-") ? -1 : 0;
  const int offset = sign * take_minutes();
  return Moment{86400.0 * *days + 60.0 * (minutes - offset) + seconds, offset};
}

/// For dates that are each written in a way that may sort.
OrderFault find_fault_in_moments(std::span<const std::string> texts) {
  OrderFault fault;
  std::optional<Moment> previous;
  std::string_view previous_text;
  for (const std::string& text : texts) {
    const std::optional<Moment> moment = read_moment(text);
    if (!moment) continue;
    const auto reason = [&] {
      return fmt::format("dates or times such as {} and {}; write them all alike, year first and with one offset",
                         excerpt(previous_text), excerpt(text));
    };
    if (previous && moment->place < previous->place) return {OrderUse::sorting, reason()};
    const bool year_is_last = read_part_of_year(text).has_value();
    if (previous && fault.reason.empty() && (year_is_last || moment->offset_minutes != previous->offset_minutes)) {
      fault = {OrderUse::comparisons, reason()};
    }
    previous = moment;
    previous_text = text;
  }
  return fault;
}

/// Reads 3/16 and 1 1/2.
std::optional<double> read_fraction(std::string_view text) {
  int whole = 0;
  std::string_view above = take_while(text, is_digit);
  if (take(text, " ")) whole = value_of(std::exchange(above, take_while(text, is_digit)));
  if (above.empty() || above.size() > 2 || !take(text, "/") || value_of(text) <= 0) return std::nullopt;
  return whole + static_cast<double>(value_of(above)) / value_of(text);
}

struct Amount {
  std::string_view number;
  std::string_view unit;
};

/// Splits "3 kg", "3kg", "USD 3", "R$3" and the bounds "<3", "3+" and "3-5", but not a label such as "Room 3", "3A" or
/// "3rd".
Amount split_amount(std::string_view text) {
  if (text.starts_with('<') || text.starts_with('>') || text.starts_with('~'))
    return {text.substr(1), text.substr(0, 1)};
  if (text.ends_with('+')) text.remove_suffix(1);
  std::string_view high = text;
  const std::string_view low = take_while(high, is_digit);
  if (!low.empty() && take(high, "-") && high.size() <= 3 && value_of(low) < value_of(high) &&
      low.size() <= high.size())
    return {low, ""};
  if (const std::string_view unit = unit_of(text); !unit.empty())
    return {text.substr(0, text.size() - unit.size()), unit};
  std::string_view rest = text;
  const std::string_view code = take_while(rest, [](char c) { return c >= 'A' && c <= 'Z'; });
  if ((code.size() == 3 && rest.starts_with(' ')) || (!code.empty() && rest.starts_with('$'))) return {rest, code};
  constexpr std::string_view units[]{"kg", "mg", "g",  "km", "cm", "mm", "m", "ms", "min", "s",  "h",
                                     "ml", "kB", "KB", "MB", "GB", "TB", "k", "K",  "M",   "°C", "°"};
  for (const std::string_view unit : units) {
    if (text.ends_with(unit)) return {text.substr(0, text.size() - unit.size()), unit};
  }
  return {text, ""};
}

std::optional<NumberForm> read_amount(std::string_view text, char decimal, std::string& plain) {
  return respell_number(split_amount(text).number, decimal, plain);
}

/// Of a time of day: 09:30 sorts, but 9:30 and 09:30 PM do not.
std::optional<TextKind> kind_of_time(std::string_view text) {
  const std::size_t hour = take_while(text, is_digit).size();
  if (hour < 1 || hour > 2 || !take(text, ":") || take_while(text, is_digit).size() != 2) return std::nullopt;
  take_while(text, [](char c) { return !is_letter(c); });
  const std::string word = lower_case(take_while(text, is_letter));
  return hour == 1 || word == "am" || word == "pm" ? TextKind::unsorted_date : TextKind::sorted_date;
}

TextKind kind_of(std::string_view text) {
  if (const std::optional<TextKind> time = kind_of_time(text)) return *time;
  if (read_iso_date(text.substr(0, iso_date_size)))
    return kind_of_time(time_after_date(text)).value_or(TextKind::sorted_date);
  if (read_part_of_year(text)) return TextKind::sorted_date;
  if (names_month(text) || is_short_date(text)) return TextKind::unsorted_date;
  if (const DateReadings date = read_date(text); date.day_first || date.month_first || starts_with_day_or_month(text)) {
    return TextKind::unsorted_date;
  }
  std::string plain;
  return read_fraction(text) || read_amount(text, '.', plain) || read_amount(text, ',', plain) ? TextKind::number
                                                                                               : TextKind::word;
}

/// Whether all are of one width with a dash in one place, as 12-345 is.
bool are_dashed_codes(std::span<const std::string> texts) {
  return std::ranges::all_of(texts, [&](const std::string& text) {
    const std::size_t dash = text.find('-');
    return dash > 0 && dash < text.size() - 1 && dash == texts.front().find('-') && text.size() == texts.front().size();
  });
}

/// The numbers among some texts, under one decimal mark.
struct Numbers {
  std::size_t count = 0;
  std::size_t plain_integers = 0;
  bool has_codes = false;
  /// They are in order, and have one unit.
  bool rise = true;
};

Numbers read_numbers(std::span<const std::string> texts, char decimal) {
  Numbers numbers;
  double previous = -std::numeric_limits<double>::infinity();
  std::string_view unit;
  std::string plain;
  for (const std::string& text : texts) {
    const std::optional<NumberForm> form = read_amount(text, decimal, plain);
    const std::optional<double> fraction = read_fraction(text);
    if (!form && !fraction) continue;
    const double value = fraction ? *fraction : double_from_plain(plain);
    if (numbers.count++ == 0) unit = split_amount(text).unit;
    numbers.plain_integers += number_from<std::int64_t>(text) ? 1 : 0;
    numbers.has_codes |= form && form->whole && !form->has_symbol && (form->leading_zero || form->like_code);
    numbers.rise &= value >= previous && split_amount(text).unit == unit;
    previous = value;
  }
  return numbers;
}

}  // namespace

bool holds_quantities(std::span<const std::string_view> texts) {
  constexpr std::size_t most_tried = 256;
  const std::size_t tried = std::min(texts.size(), most_tried);
  std::size_t words = 0;
  for (std::size_t k = 0; k < tried; ++k) words += kind_of(texts[k * texts.size() / tried]) == TextKind::word ? 1 : 0;
  return (tried > 0 && 2 * words <= tried) || are_calendar_names(texts);
}

OrderFault find_order_fault(std::span<const std::string> texts) {
  if (are_calendar_names(texts)) {
    return {OrderUse::sorting, fmt::format("names of months or days such as {}; write them as numbers",
                                           excerpt(*std::ranges::find_if(texts, is_calendar_name)))};
  }
  std::array<std::optional<std::string>, 4> examples;
  for (const std::string& text : texts) {
    auto& example = examples.at(static_cast<std::size_t>(kind_of(text)));
    if (!example) example = excerpt(text);
  }
  const auto& [number, sorted_date, unsorted_date, word] = examples;
  if (unsorted_date)
    return {OrderUse::sorting,
            fmt::format("dates or times such as {}; write them all as YYYY-MM-DD or HH:MM", *unsorted_date)};

  if ((number || word) && are_dashed_codes(texts)) return {};
  OrderFault of_moments = sorted_date ? find_fault_in_moments(texts) : OrderFault();
  if (!of_moments.reason.empty() && of_moments.first_use == OrderUse::sorting) return of_moments;

  const Numbers point = number ? read_numbers(texts, '.') : Numbers();
  const Numbers comma = number ? read_numbers(texts, ',') : Numbers();
  // Codes are text by nature, and plain integers by choice.
  if (point.has_codes || point.plain_integers == texts.size()) return {};
  const bool rise = (point.rise || point.count < comma.count) && (comma.rise || comma.count < point.count);
  if (word) {
    return {rise ? OrderUse::extremes : OrderUse::sorting,
            fmt::format("{} among its {}; name that with --missing when the CSV file is read", *word,
                        sorted_date ? "dates" : "numbers")};
  }
  if (!number) return of_moments;
  return {rise ? OrderUse::comparisons : OrderUse::sorting,
          fmt::format("numbers such as {}; make it float with --types when the CSV file is read, after writing them as "
                      "plain numbers",
                      *number)};
}

}  // namespace isobit::table
