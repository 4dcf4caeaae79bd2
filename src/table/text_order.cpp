#include "table/text_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "csv/dates.hpp"
#include "csv/numbers.hpp"
#include "io/printable.hpp"

namespace isobit::table {
namespace {

using namespace csv;

enum class Kind : std::uint8_t { number, sorted_date, unsorted_date, word };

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

struct Amount {
  std::string_view number;
  std::string_view unit;
};

/// Splits "3 kg", "3kg", "USD 3" and "R$3", but not a label such as "Room 3", "3A" or "3rd".
Amount split_amount(std::string_view text) {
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
std::optional<Kind> kind_of_time(std::string_view text) {
  const std::size_t hour = take_while(text, is_digit).size();
  if (hour < 1 || hour > 2 || !take(text, ":") || take_while(text, is_digit).size() != 2) return std::nullopt;
  return hour == 1 || text.ends_with('M') || text.ends_with('m') ? Kind::unsorted_date : Kind::sorted_date;
}

Kind kind_of(std::string_view text) {
  if (const std::optional<Kind> time = kind_of_time(text)) return *time;
  if (read_iso_date(text.substr(0, std::string_view("2024-01-31").size()))) return Kind::sorted_date;
  if (const DateReadings date = read_date(text); date.day_first || date.month_first || starts_with_day_or_month(text)) {
    return Kind::unsorted_date;
  }
  std::string plain;
  return read_amount(text, '.', plain) || read_amount(text, ',', plain) ? Kind::number : Kind::word;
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
    if (!form) continue;
    const double value = double_from_plain(plain);
    if (numbers.count++ == 0) unit = split_amount(text).unit;
    numbers.plain_integers += integer_from_plain(text) ? 1 : 0;
    numbers.has_codes |= form->whole && !form->has_symbol && (form->leading_zero || form->like_code);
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
  for (std::size_t k = 0; k < tried; ++k) words += kind_of(texts[k * texts.size() / tried]) == Kind::word ? 1 : 0;
  return tried > 0 && 2 * words <= tried;
}

OrderFault find_order_fault(std::span<const std::string> texts) {
  std::array<std::optional<std::string>, 4> examples;
  for (const std::string& text : texts) {
    auto& example = examples.at(static_cast<std::size_t>(kind_of(text)));
    if (!example) example = excerpt(text);
  }
  const auto& [number, sorted_date, unsorted_date, word] = examples;
  if (unsorted_date)
    return {OrderUse::sorting,
            fmt::format("dates or times such as {}; write them all as YYYY-MM-DD or HH:MM", *unsorted_date)};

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
  if (!number) return {};
  return {rise ? OrderUse::comparisons : OrderUse::sorting,
          fmt::format(
              "numbers such as {}; make it float with --types when the CSV file is read, after removing any letters",
              *number)};
}

}  // namespace isobit::table
