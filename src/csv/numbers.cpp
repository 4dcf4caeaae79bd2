#include "csv/numbers.hpp"

#include <array>
#include <charconv>
#include <clocale>
#include <cstdlib>

namespace isobit::csv {
namespace {

constexpr std::string_view minus_sign = "\xe2\x88\x92";

/// Appends the groups of three digits that follow, if any.
bool take_thousands(std::string_view& text, char decimal, std::string& plain) {
  // The last three are the narrow no-break space, the thin space and the curly apostrophe.
  const std::array<std::string_view, 7> marks{
      decimal == '.' ? "," : ".", " ", "'", no_break_space, "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
  for (const std::string_view mark : marks) {
    const std::size_t before = plain.size();
    for (std::string_view rest = text; take(rest, mark); text = rest) {
      const std::string_view group = take_while(rest, is_digit);
      if (group.size() != 3) break;
      plain += group;
    }
    if (plain.size() > before) return true;
  }
  return false;
}

template <class T, class Fallback>
T parse_float(std::string_view plain, Fallback fallback) {
  T value = 0;
  if (std::from_chars(plain.data(), plain.data() + plain.size(), value).ec == std::errc()) return value;
  // from_chars gives no value when the result is infinite or zero, or in some libraries subnormal.
  static const locale_t c_locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
  return fallback(std::string(plain).c_str(), nullptr, c_locale);
}

}  // namespace

std::optional<NumberForm> respell_number(std::string_view text, char decimal, std::string& plain) {
  text = trimmed(text);
  plain.clear();
  if (!take(text, "+") && (take(text, "-") || take(text, minus_sign))) plain += '-';
  if (equal_ignoring_case(text, "inf") || equal_ignoring_case(text, "infinity")) {
    plain += "inf";
    return NumberForm{.whole = false};
  }

  const std::string_view whole = take_while(text, is_digit);
  plain += whole;
  NumberForm form{.whole = plain != "-0", .leading_zero = whole.size() > 1 && whole.front() == '0'};
  if (!text.empty() && !whole.empty() && whole.size() <= 3 && whole.front() != '0') {
    form.grouped = take_thousands(text, decimal, plain);
  }
  std::string_view fraction;
  if (take(text, {&decimal, 1})) {
    fraction = take_while(text, is_digit);
    (plain += '.') += fraction;
    form.whole = false;
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;
  if (!form.grouped && (take(text, "e") || take(text, "E"))) {
    plain += !take(text, "+") && (take(text, "-") || take(text, minus_sign)) ? "e-" : "e";
    const std::string_view exponent = take_while(text, is_digit);
    if (exponent.empty()) return std::nullopt;
    plain += exponent;
    form.whole = false;
  }
  return text.empty() ? std::optional(form) : std::nullopt;
}

std::optional<std::int64_t> integer_from_plain(std::string_view plain) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  return error == std::errc() && end == plain.data() + plain.size() ? std::optional(value) : std::nullopt;
}

double double_from_plain(std::string_view plain) { return parse_float<double>(plain, ::strtod_l); }
float float_from_plain(std::string_view plain) { return parse_float<float>(plain, ::strtof_l); }

}  // namespace isobit::csv
