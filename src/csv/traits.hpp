#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "csv/dates.hpp"
#include "csv/numbers.hpp"

namespace isobit::csv {

/// A set of facts about a value. A column's facts are the union of its values', and decide its type.
using Traits = std::uint32_t;

namespace trait {

inline constexpr Traits empty = 1 << 0;
/// NA, null and the like, which are missing unless the column is text.
inline constexpr Traits marker = 1 << 1;
/// A marker that is also an ordinary word or sign, such as None.
inline constexpr Traits wordlike_marker = 1 << 2;
/// Neither of those.
inline constexpr Traits value = 1 << 3;

// What a value is not, with either decimal mark and in either order.
inline constexpr Traits not_point_number = 1 << 4;
inline constexpr Traits not_comma_number = 1 << 5;
inline constexpr Traits not_day_first_date = 1 << 6;
inline constexpr Traits not_month_first_date = 1 << 7;
/// Neither a number nor a date.
inline constexpr Traits only_text = 1 << 8;

inline constexpr Traits point_fraction = 1 << 9;
inline constexpr Traits comma_fraction = 1 << 10;
inline constexpr Traits point_grouped = 1 << 11;  ///< Has thousands marks if the decimal mark is a point.
inline constexpr Traits comma_grouped = 1 << 12;
inline constexpr Traits leading_zero = 1 << 13;
inline constexpr Traits beyond_int64 = 1 << 14;

inline constexpr Traits two_numbers_with_point = 1 << 15;  ///< 1.234
inline constexpr Traits two_numbers_with_comma = 1 << 16;  ///< 1,234
inline constexpr Traits two_dates = 1 << 17;               ///< 01/02/2024

inline constexpr Traits long_negative = 1 << 18;    ///< An integer as long as a telephone number.
inline constexpr Traits symbol = 1 << 19;           ///< $5
inline constexpr Traits like_code = 1 << 20;        ///< +4915112345678
inline constexpr Traits beyond_double = 1 << 21;    ///< It would become infinite, or 0.
inline constexpr Traits inexact_integer = 1 << 22;  ///< It would lose digits as a float.

inline constexpr Traits time = 1 << 23;    ///< A date with a time of day.
inline constexpr Traits offset = 1 << 24;  ///< That, with an offset from UTC.
inline constexpr Traits not_boolean = 1 << 25;

inline constexpr Traits not_number = not_point_number | not_comma_number;
inline constexpr Traits not_date = not_day_first_date | not_month_first_date;

}  // namespace trait

inline bool is_number(Traits traits) {
  return (traits & trait::value) != 0 && (traits & trait::not_number) != trait::not_number;
}
inline bool is_date(Traits traits) {
  return (traits & trait::value) != 0 && (traits & trait::not_date) != trait::not_date;
}

/// 0 if `text` is no marker.
Traits marker_traits(std::string_view text);

/// Reads true and false, in either case.
inline std::optional<bool> read_boolean(std::string_view text) {
  if (equal_ignoring_case(text, "true")) return true;
  return equal_ignoring_case(text, "false") ? std::optional(false) : std::nullopt;
}

/// One for each thread.
class Classifier {
 public:
  /// `missing` must outlive this.
  explicit Classifier(const std::vector<std::string>& missing) : missing_(missing.begin(), missing.end()) {
    std::ranges::sort(missing_, comes_before);
  }

  [[nodiscard]] bool is_empty(std::string_view text) const {
    return text.empty() || (!missing_.empty() && std::ranges::binary_search(missing_, text, comes_before));
  }

  /// For a field from a `RowScanner`.
  [[gnu::always_inline]] Traits classify(std::string_view text) {
    if (is_empty(text)) return trait::empty;
    SimpleNumber number;
    if (!scan_simple_number(text, number)) {
      return read_iso_date(text) ? trait::value | trait::not_number | trait::not_boolean : classify_any(text);
    }
    const bool starts_with_zero = number.first_digit == '0';
    if (starts_with_zero && number.whole_digits > 1) return classify_any(text);
    constexpr Traits any_number = trait::value | trait::not_date | trait::not_boolean;
    if (number.mark == 0) {
      if (number.has_exponent) {
        return number.whole_digits > 3 ? classify_any(text)
                                       : any_number | trait::point_fraction | trait::comma_fraction;
      }
      if (number.whole_digits < shortest_telephone_number) {
        return starts_with_zero && number.negative ? classify_any(text) : any_number;
      }
      if (number.whole_digits <= 15) return number.negative ? any_number | trait::long_negative : any_number;
      return number.whole_digits > 18 ? classify_any(text) : any_number | long_integer_traits(text);
    }
    // So many digits may leave the range of float64.
    if (text.size() > 50) return classify_any(text);
    if (number.fraction_digits == 3 && number.whole_digits <= 3 && !starts_with_zero && !number.has_exponent) {
      return any_number |
             (number.mark == '.' ? trait::point_fraction | trait::comma_grouped | trait::two_numbers_with_point
                                 : trait::comma_fraction | trait::point_grouped | trait::two_numbers_with_comma);
    }
    return any_number | (number.mark == '.' ? trait::point_fraction | trait::not_comma_number
                                            : trait::comma_fraction | trait::not_point_number);
  }

  /// The same without the short cuts, for any text that is not empty.
  Traits classify_any(std::string_view text);

 private:
  /// For up to 18 digits. Apart from `classify`, so that the compiler leaves the value of the digits out of that.
  static Traits long_integer_traits(std::string_view text);
  Traits number_traits(std::string_view text, char decimal);

  /// By length first, which settles most comparisons without reading the text.
  static constexpr auto comes_before = [](std::string_view a, std::string_view b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  };

  std::vector<std::string_view> missing_;
  std::string plain_;
};

}  // namespace isobit::csv
