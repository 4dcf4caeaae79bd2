// Changes of type, and choices among values.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "csv/dates.hpp"
#include "csv/traits.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "table/bits.hpp"
#include "table/value.hpp"

namespace isobit::table {
namespace {

using csv::power_of_ten;

Value retyped(Value value, ColumnType type, int scale = 0) {
  value.codes.type = type;
  value.codes.detail = {.scale = scale};
  return value;
}

/// The bits of what a text spells, for a type other than text.
std::optional<std::int64_t> read_as(std::string_view text, const ColumnCodes& target) {
  text = csv::trimmed(text);
  if (target.type == ColumnType::date) return csv::read_iso_date(text);
  if (target.type == ColumnType::timestamp) return read_timestamp(text, target.detail.zone);
  if (target.type == ColumnType::boolean) return csv::read_boolean(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (target.type == ColumnType::floating) {
    double real = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return std::bit_cast<std::int64_t>(real);
  }
  const std::optional<csv::Decimal> number = csv::read_decimal(text);
  return number && number->scale <= target.detail.scale ? number->units_at(target.detail.scale) : std::nullopt;
}

/// Each distinct text is read once, here, and rows look up the result.
Value from_text(const Value& text, const ColumnCodes& target) {
  FormulaBuilder& builder = text.builder();
  std::vector<std::uint64_t> numbers;
  std::vector<CodeRange> misfits;
  IntegerBounds bounds{INT64_MAX, INT64_MIN};
  for (const std::string& spelling : *text.codes.texts) {
    const std::optional<std::int64_t> number = read_as(spelling, target);
    if (!number) misfits.emplace_back(numbers.size(), numbers.size());
    if (number) bounds = {std::min<__int128_t>(bounds.least, *number), std::max<__int128_t>(bounds.greatest, *number)};
    numbers.push_back(number.value_or(0));
  }
  if (!misfits.empty()) {
    const std::string example = excerpt((*text.codes.texts)[misfits[0].first]);
    const std::string_view form = target.type == ColumnType::date        ? "; write a date as 'YYYY-MM-DD'"
                                  : target.type == ColumnType::timestamp ? "; write one as 'YYYY-MM-DD HH:MM:SS'"
                                                                         : "";
    builder.fail_if(
        has_code_in(text, misfits) & !text.null,
        fmt::format(
            "{} is not {} {}{}",
            text.is_constant() ? example : fmt::format("a value of {}, such as {},", text.description(), example),
            target.type == ColumnType::integer ? "an" : "a", column_type_name(target.type), form));
  }
  const Term number = builder.look_up(text.code, std::move(numbers));
  if (target.type == ColumnType::floating) return float_value(builder.reinterpret(number), text.null, {});
  if (bounds.least > bounds.greatest) bounds = {0, 0};
  return held_value(target.type, target.detail, number, text.null, bounds);
}

/// As in DuckDB, a tie goes to the even integer, but away from 0 among decimals.
Value from_float(const Value& real, const ColumnCodes& target) {
  FormulaBuilder& builder = real.builder();
  Term whole = apply(Op::round, real.number);
  if (target.type == ColumnType::decimal) {
    const Value scaled =
        arithmetic(Expression::Kind::multiply, real, literal_value(builder, power_of_ten(target.detail.scale)));
    whole = rounded(scaled, literal_value(builder, std::int64_t{0})).number;
  }
  builder.fail_if((!((whole >= INT64_MIN) & (whole < INT64_MAX))) & !real.null,
                  fmt::format("overflow: {} meets a float that does not fit in 64 bits", excerpt(builder.subject)));
  const __int128_t size =
      (__int128_t{1} << std::clamp(float_bounds(real).beyond + 1, 1, 64)) * power_of_ten(target.detail.scale);
  return held_value(target.type, target.detail, as_integer(whole), real.null, {-size, size});
}

[[noreturn]] void throw_mix(const Value& a, const Value& b) {
  throw ValueError(fmt::format("{} mixes {} with {}{}", excerpt(a.builder().subject), a.description(), b.description(),
                               a.type() == b.type() ? ", and only one of them has a time zone" : "; use CAST"));
}

/// Whether it takes the type of `b` to hold both.
bool is_wider(const Value& b, const Value& a) {
  if (!a.codes.has_values || !b.codes.has_values)
    return !a.codes.has_values && (b.codes.has_values || b.type() != ColumnType::integer);
  if (a.is_number() && b.is_number()) {
    const auto rank = [](const Value& value) {
      return std::tuple(value.type() == ColumnType::floating, value.type() == ColumnType::decimal, value.scale());
    };
    return rank(b) > rank(a);
  }
  if (a.is_time() && b.is_time() && a.type() != b.type()) return a.type() == ColumnType::date;
  if (a.type() != b.type() || a.codes.detail.zone.empty() != b.codes.detail.zone.empty()) throw_mix(a, b);
  return false;
}

/// Gives them all one dictionary.
void merge_texts(std::span<Value> values) {
  std::vector<std::string_view> all;
  for (const Value& value : values) all.insert(all.end(), value.codes.texts->begin(), value.codes.texts->end());
  std::ranges::sort(all);
  const auto merged = std::make_shared<const Texts>(all.begin(), std::unique(all.begin(), all.end()));
  for (Value& value : values) {
    std::vector<std::uint64_t> places;
    for (const std::string& text : *value.codes.texts)
      places.push_back(std::ranges::lower_bound(*merged, text) - merged->begin());
    const bool stays = places.size() == merged->size();
    value = text_value(merged, stays ? value.code : value.builder().look_up(value.code, std::move(places)), value.null);
  }
}

}  // namespace

Value to_float(const Value& number) {
  if (number.type() == ColumnType::floating) return number;
  FormulaBuilder& builder = number.builder();
  if (const std::optional<std::uint64_t> bits = number.number.known())
    return float_value(builder.real(csv::Decimal{static_cast<std::int64_t>(*bits), number.scale()}.to_double()),
                       number.null, {});
  Term real = builder.cast(number.number, DType::f64);
  if (number.scale() > 0) real = apply(Op::divide, real, real.like(power_of_ten(number.scale())));
  const int bits = bits_for(std::max(csv::magnitude_of(number.least()), csv::magnitude_of(number.greatest())));
  return float_value(real, number.null, {-4 * number.scale(), bits + 1, true});
}

Value to_decimal(const Value& number, int scale) {
  const Value units = retyped(number, ColumnType::integer);
  if (scale == number.scale()) return retyped(number, ColumnType::decimal, scale);
  const std::int64_t factor = power_of_ten(std::abs(scale - number.scale()));
  if (scale > number.scale())
    return retyped(arithmetic(Expression::Kind::multiply, units, literal_value(number.builder(), factor)),
                   ColumnType::decimal, scale);
  const Term rest = floor_remainder(number.number, factor);
  const Term rises = rest * 2 + as_integer(number.number >= 0) > factor;
  return held_value(ColumnType::decimal, {.scale = scale}, floor_quotient(number.number, factor) + as_integer(rises),
                    number.null, {number.least() / factor - 1, number.greatest() / factor + 1});
}

Value read_like(const Value& value, const Value& other) {
  if (value.type() != ColumnType::text || !value.is_constant() ||
      (!other.is_time() && other.type() != ColumnType::boolean))
    return value;
  return from_text(value, other.codes);
}

void unify(std::span<Value> values) {
  const auto typed = std::ranges::find_if(
      values, [](const Value& value) { return value.type() != ColumnType::text && value.codes.has_values; });
  for (Value& value : values) value = typed == values.end() ? value : read_like(value, *typed);
  const Value* widest = values.data();
  for (const Value& value : values) widest = is_wider(value, *widest) ? &value : widest;
  const ColumnCodes target = widest->codes;
  for (Value& value : values) {
    if (!value.codes.has_values) {
      value = null_value(value.builder(), target);
    } else if (target.type == ColumnType::floating) {
      value = to_float(value);
    } else if (target.type == ColumnType::decimal) {
      value = to_decimal(value, target.detail.scale);
    } else if (target.type == ColumnType::timestamp) {
      value = to_timestamp(value, target.detail.zone);
    }
  }
  if (target.type == ColumnType::text) merge_texts(values);
}

Value choose(std::span<const Term> conditions, std::vector<Value> results) {
  unify(results);
  const Value& last = results.back();
  Term number = last.number;
  Term null = last.null;
  for (std::size_t k = conditions.size(); k-- > 0;) {
    number = pick(conditions[k], results[k].number, number);
    null = pick(conditions[k], results[k].null, null);
  }
  if (last.type() == ColumnType::text) return text_value(last.codes.texts, number, null);
  IntegerBounds whole{INT64_MAX, INT64_MIN};
  FloatBounds real{FloatBounds().beyond, FloatBounds().least, true};
  for (const Value& result : results) {
    if (!result.codes.has_values) continue;
    const FloatBounds own = float_bounds(result);
    real = {std::min(real.least, own.least), std::max(real.beyond, own.beyond), real.all_finite && own.all_finite};
    whole = {std::min<__int128_t>(whole.least, result.least()),
             std::max<__int128_t>(whole.greatest, result.greatest())};
  }
  if (last.type() == ColumnType::floating) return float_value(number, null, real);
  return held_value(last.type(), last.codes.detail, number, null, whole);
}

Value cast(const Value& value, const Expression& target) {
  FormulaBuilder& builder = value.builder();
  const ColumnCodes codes(target.type, {.scale = target.scale});
  if (!value.codes.has_values) return null_value(builder, codes);
  if (value.type() == ColumnType::text && target.type == ColumnType::text) return value;
  const bool gives_time = target.type == ColumnType::date || target.type == ColumnType::timestamp;
  if (target.type == ColumnType::text || (value.type() != ColumnType::text && value.is_time() != gives_time)) {
    throw ValueError(fmt::format("a cast of {} to {} is not supported{}", value.description(),
                                 column_type_name(target.type), duckdb_advice));
  }
  Value result = value;
  if (value.type() == ColumnType::text) {
    result = from_text(value, codes);
  } else if (gives_time) {
    result = target.type == ColumnType::date ? to_date(value) : to_timestamp(value, "");
  } else if (target.type == ColumnType::boolean) {
    result = boolean_value(builder.cast(value.number, DType::boolean), value.null);
  } else if (target.type == ColumnType::floating) {
    result = to_float(value);
  } else if (value.type() == ColumnType::floating) {
    result = from_float(value, codes);
  } else {
    result = retyped(to_decimal(value, target.scale), target.type, target.scale);
  }
  if (target.type != ColumnType::decimal || target.precision > csv::max_decimal_scale) return result;
  const std::int64_t most = power_of_ten(target.precision) - 1;
  if (result.least() >= -most && result.greatest() <= most) return result;
  builder.fail_if(
      ((result.number < -most) | (result.number > most)) & !result.null,
      fmt::format("overflow: {} meets a number of more than {} digits", excerpt(builder.subject), target.precision));
  return held_value(result.type(), result.codes.detail, result.number, result.null,
                    {std::clamp(result.least(), -most, most), std::clamp(result.greatest(), -most, most)});
}

}  // namespace isobit::table
