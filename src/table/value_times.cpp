// Dates and timestamps. The calendar of a timestamp is that of its zone, which must then have a fixed offset.

#include <fmt/format.h>

#include <algorithm>

#include "csv/dates.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "table/value.hpp"

namespace isobit::table {
namespace {

using csv::microseconds_per_day;
using csv::microseconds_per_minute;

/// 1970 began on a Thursday.
constexpr std::int64_t days_since_monday = 3;
constexpr std::int64_t months_in_range = 120'000;

std::int64_t offset_of(const std::string& zone) {
  if (const std::optional<int> minutes = csv::fixed_offset(zone)) return *minutes * microseconds_per_minute;
  throw ValueError(fmt::format(
      "the clocks of the time zone {} are not supported: compare its times with one that has an offset, such as "
      "'2024-01-31 06:00+01:00', or convert the column to UTC or to local times first{}",
      excerpt(zone), duckdb_advice));
}

/// 0 for a unit that is not a number of months.
std::int64_t months_in(TimeUnit unit) {
  return unit == TimeUnit::year ? 12 : unit == TimeUnit::quarter ? 3 : unit == TimeUnit::month ? 1 : 0;
}

std::int64_t microseconds_in(TimeUnit unit) {
  if (unit == TimeUnit::week || unit == TimeUnit::day) return (unit == TimeUnit::week ? 7 : 1) * microseconds_per_day;
  return unit == TimeUnit::second ? csv::microseconds_per_second
                                  : (unit == TimeUnit::hour ? 60 : 1) * microseconds_per_minute;
}

Term month_of(Term days) { return days.builder->call(FormulaHelper::month_of_day, days); }
Term first_day_of(Term months) { return months.builder->call(FormulaHelper::first_day_of_month, months); }
Term weekday_from_monday(Term days) { return floor_remainder(days + days_since_monday, 7); }
Term days_into_year(Term days) { return days - first_day_of(floor_quotient(month_of(days), 12) * 12); }

/// Reads the numbers of a date or a timestamp as its zone's clocks show them.
class Clock {
 public:
  explicit Clock(const Value& time)
      : time_(required(time, time.is_time(), ColumnType::date, "a date or a timestamp")),
        per_day_(time_.type() == ColumnType::date ? 1 : microseconds_per_day),
        offset_(offset_of(time_.codes.detail.zone)) {}

  [[nodiscard]] const Value& time() const { return time_; }
  [[nodiscard]] std::int64_t per_day() const { return per_day_; }
  [[nodiscard]] Term days(Term number) const { return floor_quotient(number + offset_, per_day_); }
  [[nodiscard]] Term microseconds(Term number) const { return number * (microseconds_per_day / per_day_) + offset_; }

  /// How many units have begun since some origin.
  [[nodiscard]] Term count(TimeUnit unit, Term number) const {
    if (months_in(unit) > 0) return floor_quotient(month_of(days(number)), months_in(unit));
    return unit == TimeUnit::day ? days(number) : floor_quotient(microseconds(number), microseconds_in(unit));
  }

  [[nodiscard]] Term start(TimeUnit unit, Term number) const {
    if (unit > TimeUnit::day) return per_day_ == 1 ? number : count(unit, number) * microseconds_in(unit) - offset_;
    const Term first = unit == TimeUnit::day    ? days(number)
                       : unit == TimeUnit::week ? days(number) - weekday_from_monday(days(number))
                                                : first_day_of(count(unit, number) * months_in(unit));
    return first * per_day_ - offset_;
  }

  /// A function of the number that never falls, so its bounds are its values at the two ends.
  template <class Function>
  [[nodiscard]] Value rising(ColumnType type, const ColumnDetail& detail, const Function& function) const {
    const auto at = [&](std::int64_t number) {
      return static_cast<std::int64_t>(function(time_.builder().constant(number)).known().value_or(0));
    };
    return held_value(type, detail, function(time_.number), time_.null, {at(time_.least()), at(time_.greatest())});
  }

 private:
  Value time_;
  std::int64_t per_day_;
  std::int64_t offset_;
};

Term clamped(Term number, std::int64_t least, std::int64_t greatest) {
  return apply(Op::minimum, apply(Op::maximum, number, number.like(least)), number.like(greatest));
}

/// The 31st becomes the last day of a shorter month.
Value add_months(const Clock& clock, const Value& count, std::int64_t months_each) {
  const Value& time = clock.time();
  const Term days = clock.days(time.number);
  const Term step = clamped(count.number, -months_in_range, months_in_range) * months_each;
  const Term target = clamped(month_of(days) + step, -2, months_in_range + 1);
  const Term moved =
      apply(Op::minimum, first_day_of(target) + (days - first_day_of(month_of(days))), first_day_of(target + 1) - 1);
  const __int128_t longest = 31 * months_each * clock.per_day();
  return held_value(time.type(), time.codes.detail, time.number + (moved - days) * clock.per_day(),
                    time.null | count.null,
                    {time.least() + longest * std::min<std::int64_t>(count.least(), 0),
                     time.greatest() + longest * std::max<std::int64_t>(count.greatest(), 0)});
}

}  // namespace

std::optional<std::int64_t> read_timestamp(std::string_view text, const std::string& zone) {
  const std::string_view whole = text;
  const csv::TimeOfDay time = csv::take_time(text).value_or(csv::TimeOfDay());
  const std::optional<std::int32_t> days = csv::read_iso_date(text);
  if (!days) return std::nullopt;
  if (time.offset && zone.empty()) {
    throw ValueError(fmt::format(
        "{} has an offset from UTC, so it can only be compared, without TIMESTAMP, with a column that has a time zone",
        excerpt(whole)));
  }
  const std::int64_t moment = time.on(*days) - (time.offset ? 0 : offset_of(zone));
  return range_of(ColumnType::timestamp).holds(moment) ? std::optional(moment) : std::nullopt;
}

Value to_date(const Value& time) {
  const Clock clock(time);
  return clock.rising(ColumnType::date, {}, [&](Term number) { return clock.days(number); });
}

Value to_timestamp(const Value& time, const std::string& zone) {
  if (time.type() == ColumnType::timestamp && time.codes.detail.zone.empty() == zone.empty()) {
    Value same = time;
    same.codes.detail.zone = zone;
    return same;
  }
  const Clock clock(time);
  return clock.rising(ColumnType::timestamp, {.zone = zone},
                      [&](Term number) { return clock.microseconds(number) - offset_of(zone); });
}

Value date_part(TimeUnit unit, const Value& time) {
  const Clock clock(time);
  const Term number = clock.time().number;
  const Term days = clock.days(number);
  const auto part = [&](Term value, int greatest) {
    return held_value(ColumnType::integer, {}, value, clock.time().null, {0, greatest});
  };
  const auto cycle = [&](int length, int first) {
    return part(floor_remainder(clock.count(unit, number), length) + first, length - 1 + first);
  };
  switch (unit) {
    case TimeUnit::year: break;
    case TimeUnit::quarter: return cycle(4, 1);
    case TimeUnit::month: return cycle(12, 1);
    // A week belongs to the year of its Thursday.
    case TimeUnit::week: return part(floor_quotient(days_into_year(days - weekday_from_monday(days) + 3), 7) + 1, 53);
    case TimeUnit::day: return part(days - first_day_of(month_of(days)) + 1, 31);
    case TimeUnit::hour: return cycle(24, 0);
    case TimeUnit::minute:
    case TimeUnit::second: return cycle(60, 0);
    case TimeUnit::dow: return part(weekday_from_monday(days + 1), 6);
    case TimeUnit::isodow: return part(weekday_from_monday(days) + 1, 7);
    case TimeUnit::doy: return part(days_into_year(days) + 1, 366);
  }
  return clock.rising(ColumnType::integer, {}, [&](Term any) { return clock.count(TimeUnit::year, any); });
}

Value date_trunc(TimeUnit unit, const Value& time) {
  const Clock clock(time);
  return clock.rising(clock.time().type(), clock.time().codes.detail,
                      [&](Term number) { return clock.start(unit, number); });
}

Value date_diff(TimeUnit unit, const Value& from, const Value& to) {
  if (unit == TimeUnit::week) {
    return arithmetic(Expression::Kind::quotient, date_diff(TimeUnit::day, from, to),
                      literal_value(from.builder(), std::int64_t{7}));
  }
  std::array times{from, to};
  unify(times);
  for (Value& time : times) {
    const Clock clock(time);
    time = clock.rising(ColumnType::integer, {}, [&](Term number) { return clock.count(unit, number); });
  }
  return arithmetic(Expression::Kind::subtract, times[1], times[0]);
}

Value add_interval(const Value& time, const Value& count, TimeUnit unit) {
  const Value steps =
      required(count, count.type() == ColumnType::integer, ColumnType::integer, "a whole number of units");
  if (months_in(unit) > 0) return add_months(Clock(time), steps, months_in(unit));
  // Hours pass alike in every zone.
  const Value start =
      unit <= TimeUnit::day || !time.is_time() ? Clock(time).time() : to_timestamp(time, time.codes.detail.zone);
  const std::int64_t length = microseconds_in(unit) / (start.type() == ColumnType::date ? microseconds_per_day : 1);
  const ValueRange range = range_of(start.type());
  // More steps would leave the range too, but might overflow.
  const std::int64_t most = (range.greatest - range.least) / length + 1;
  return held_value(
      start.type(), start.codes.detail, start.number + clamped(steps.number, -most, most) * length,
      start.null | steps.null,
      {start.least() + __int128_t{steps.least()} * length, start.greatest() + __int128_t{steps.greatest()} * length});
}

}  // namespace isobit::table
