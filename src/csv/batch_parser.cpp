#include "csv/batch_parser.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "csv/dates.hpp"
#include "csv/decimals.hpp"
#include "csv/times.hpp"

namespace isobit::csv {
namespace {

/// The digits that always fit in a uint64, and in a double's significand.
constexpr std::size_t most_digits = 19;
constexpr std::size_t most_exact_digits = 15;

template <class T>
constexpr std::array<T, most_digits + 1> powers_of(T base) {
  std::array<T, most_digits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * base;
  return powers;
}

constexpr auto powers_of_ten = powers_of(10.0);
constexpr auto powers_of_five = powers_of(std::uint64_t{5});

/// The double nearest to digits / 10^decimals, for digits above 0. The quotient is taken to 62 bits or more, with the
/// last one set if anything remains, so that converting it is the only rounding.
double divide_wide(std::uint64_t digits, std::size_t decimals) {
  __extension__ using Wide = unsigned __int128;
  const int digits_shift = std::countl_zero(digits);
  const int divisor_shift = std::countl_zero(powers_of_five[decimals]);
  const std::uint64_t divisor = powers_of_five[decimals] << divisor_shift;
  const Wide dividend = Wide{digits << digits_shift} << 62;
  const auto quotient = static_cast<std::uint64_t>(dividend / divisor);
  const std::uint64_t remains = static_cast<std::uint64_t>(dividend) != quotient * divisor ? 1 : 0;
  const int exponent = divisor_shift - digits_shift - 62 - static_cast<int>(decimals);
  return static_cast<double>(static_cast<std::int64_t>(quotient | remains)) *
         std::bit_cast<double>(static_cast<std::uint64_t>(1023 + exponent) << 52);
}

/// Stores fields in one column of a batch. Each function returns false for text that is not of its type.
class ColumnFiller {
 public:
  ColumnFiller(const BatchRecipe& recipe, std::size_t source, std::size_t rows, ColumnBatch& column)
      : field(source), plan_(recipe.plans[source]), single_precision_(recipe.single_precision), column_(column) {
    const ColumnType type = column.type = plan_.column.type;
    column.nulls.assign(rows, 0);
    column.integers.assign(is_held_as_integer(type) ? rows : 0, 0);
    column.floats.assign(type == ColumnType::floating ? rows : 0, 0);
    column.text_ends.resize(type == ColumnType::text ? rows : 0);
    column.characters.clear();
  }

  void store_null(std::size_t row) {
    column_.nulls[row] = 1;
    if (column_.type == ColumnType::text) end_text(row);
  }

  bool store(std::size_t row, const Field& value) {
    bool stored = true;
    switch (column_.type) {
      case ColumnType::floating: stored = store_float(row, value.text); break;
      case ColumnType::integer: stored = store_integer(row, value.text); break;
      case ColumnType::date: stored = store_date(row, value.text); break;
      case ColumnType::boolean: stored = store_optional(row, read_boolean(value.text)); break;
      case ColumnType::timestamp: stored = store_timestamp(row, value.text); break;
      case ColumnType::decimal: stored = store_decimal(row, value.text); break;
      case ColumnType::text: value.append_to(column_.characters); end_text(row);
    }
    if (stored) return true;
    store_null(row);
    return marker_traits(value.text) != 0;
  }

  std::size_t field;

 private:
  void end_text(std::size_t row) { column_.text_ends[row] = static_cast<std::uint32_t>(column_.characters.size()); }

  template <class Integer>
  bool store_optional(std::size_t row, std::optional<Integer> value) {
    column_.integers[row] = static_cast<std::int64_t>(value.value_or(0));
    return value.has_value();
  }

  bool store_integer(std::size_t row, std::string_view text) {
    if (SimpleNumber number;
        scan_simple_number(text, number) && number.mark == 0 && !number.has_exponent && number.whole_digits <= 18) {
      const auto magnitude = static_cast<std::int64_t>(number.digits);
      column_.integers[row] = number.negative ? -magnitude : magnitude;
      return true;
    }
    return respell_number(text, plan_.decimal, plain_) && store_optional(row, number_from<std::int64_t>(plain_));
  }

  bool store_decimal(std::size_t row, std::string_view text) {
    const int scale = plan_.column.detail.scale;
    const auto number = respell_number(text, plan_.decimal, plain_) ? read_decimal(plain_) : std::nullopt;
    return number && number->scale <= scale && store_optional(row, number->units_at(scale));
  }

  bool store_float(std::size_t row, std::string_view text) {
    SimpleNumber number;
    const bool simple = scan_simple_number(text, number) && (number.mark == plan_.decimal || number.mark == 0);
    const std::size_t length = number.whole_digits + number.fraction_digits;
    if (simple && !single_precision_ && !number.has_exponent && length <= most_digits) {
      // With few digits both operands are exact, so the division is the only rounding.
      const double magnitude =
          length <= most_exact_digits || number.digits == 0
              ? static_cast<double>(static_cast<std::int64_t>(number.digits)) / powers_of_ten[number.fraction_digits]
              : divide_wide(number.digits, number.fraction_digits);
      column_.floats[row] = std::copysign(magnitude, static_cast<double>(-static_cast<int>(number.negative)));
      return true;
    }
    if (!simple || number.mark == ',') {
      if (!respell_number(text, plan_.decimal, plain_)) return false;
      text = plain_;
    }
    column_.floats[row] = single_precision_ ? float_from_plain(text) : double_from_plain(text);
    return true;
  }

  bool store_date(std::size_t row, std::string_view text) {
    std::optional<std::int32_t> days = read_iso_date(text);
    if (!days) {
      const DateReadings date = read_date(text);
      days = plan_.date_order == DateOrder::day_first ? date.day_first : date.month_first;
    }
    return store_optional(row, days);
  }

  bool store_timestamp(std::size_t row, std::string_view text) {
    const TimeOfDay time = take_time(text).value_or(TimeOfDay());
    if (!store_date(row, text)) return false;
    column_.integers[row] = time.on(column_.integers[row]);
    return true;
  }

  const ColumnPlan& plan_;
  bool single_precision_;
  ColumnBatch& column_;
  std::string plain_;
};

}  // namespace

bool parse_batch(std::string_view text, const BatchRecipe& recipe, Batch& batch) {
  batch.columns.resize(recipe.columns.size());
  std::vector<ColumnFiller> fillers;
  fillers.reserve(batch.columns.size());
  for (std::size_t i = 0; i < batch.columns.size(); ++i) {
    fillers.emplace_back(recipe, recipe.columns[i], batch.rows, batch.columns[i]);
  }

  const Classifier classifier(recipe.options.missing);
  RowScanner scanner(text, recipe.layout.syntax);
  std::size_t row = 0;
  try {
    while (scanner.next()) {
      const bool blank = scanner.is_blank();
      if (blank && !recipe.options.keep_blank_rows) continue;
      const std::span<const Field> fields = scanner.fields();
      if (row == batch.rows || (!blank && fields.size() != recipe.layout.width)) return false;
      for (ColumnFiller& filler : fillers) {
        if (blank || classifier.is_empty(fields[filler.field].text)) {
          filler.store_null(row);
        } else if (!filler.store(row, fields[filler.field])) {
          return false;
        }
      }
      ++row;
    }
  } catch (const RowError&) {
    return false;
  }
  return row == batch.rows;
}

}  // namespace isobit::csv
