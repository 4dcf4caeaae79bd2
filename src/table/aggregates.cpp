#include "table/aggregates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/thread_pool.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "ops/reduce/exact_totals.hpp"
#include "table/bits.hpp"
#include "table/dialect.hpp"
#include "table/results.hpp"

namespace isobit::table {
namespace {

using namespace table_dialect;
using Function = Expression::Kind;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr i64 groups_per_task = 1 << 14;

/// Room for `max_rows` terms of `bits` bits, with a sign and a bit to spare.
int words_for(int bits) { return (bits + bits_for(max_rows - 1) + 2 + 31) / 32; }

Tally add_tally(TableScan& scan, Tally tally) {
  for (const Tally& known : scan.tallies) {
    if (known.kind == tally.kind && known.value == tally.value && known.words == tally.words &&
        known.lowest_scale == tally.lowest_scale)
      return known;
  }
  tally.place = tally.is_peak() ? scan.peaks++ : scan.sum_words;
  scan.sum_words += tally.words;
  scan.tallies.push_back(tally);
  return tally;
}

Tally sum_of_powers(int value, const ColumnCodes& codes, int power) {
  if (codes.type != ColumnType::floating) {
    const int bits = bits_for(codes.highest_code);
    return {.kind = power == 1 ? Tally::Kind::sum : Tally::Kind::squares,
            .value = value,
            .words = words_for(power * bits),
            .digits = power * (bits > 32 ? 2 : 1)};
  }
  const int shift = power * (codes.highest_scale - codes.lowest_scale);
  const int digits = 2 * power + 1;
  return {.kind = power == 1 ? Tally::Kind::float_sum : Tally::Kind::float_squares,
          .value = value,
          .words = std::max(words_for(53 * power + shift), shift / 32 + digits),
          .digits = digits,
          .lowest_scale = codes.lowest_scale,
          .highest_scale = codes.highest_scale};
}

}  // namespace

Tally count_rows(Scanner& scanner) {
  return add_tally(scanner.scan(), {.kind = Tally::Kind::rows, .words = 2, .digits = 1});
}

Aggregate::Aggregate(Scanner& scanner, const Expression& call)
    : function_(call.kind), operand_text_(call.operands[0].text), count_(count_rows(scanner)) {
  const Function function = call.kind;
  const Expression& operand = call.operands[0];
  const bool is_extreme = function == Function::min || function == Function::max;
  const bool needs_nulls_alone = function == Function::count && operand.kind == Function::column;
  Value value = needs_nulls_alone ? boolean_value(scanner.builder().truth(false), scanner.is_null(operand.column))
                                  : scanner.bind(operand);
  if (function != Function::count && !is_extreme) {
    scanner.builder().subject = call.text;
    value = required(value, value.is_number() || value.type() == ColumnType::boolean, ColumnType::integer, "numbers");
    if (value.type() == ColumnType::boolean) value.codes.type = ColumnType::integer;
  }
  TableScan& scan = scanner.scan();
  if (!value.null.is(false))
    count_ = add_tally(scan, {.kind = Tally::Kind::values, .value = scanner.use(value), .words = 2, .digits = 1});
  if (function == Function::count) return;

  const int used = scanner.use(value);
  codes_ = value.codes;
  // The two extremes also tell of any NaN or infinity.
  if (function == Function::min || !codes_->all_finite)
    least_ = add_tally(scan, {.kind = Tally::Kind::least, .value = used});
  if (function == Function::max || !codes_->all_finite)
    greatest_ = add_tally(scan, {.kind = Tally::Kind::greatest, .value = used});
  if (!is_extreme) sum_ = add_tally(scan, sum_of_powers(used, *codes_, 1));
  if (function == Function::stddev) squares_ = add_tally(scan, sum_of_powers(used, *codes_, 2));
}

double Aggregate::float_statistic(const Groups& groups, std::size_t group, i64 count) const {
  ExactTotals<i32> totals{.sum = groups.sum(group, sum_), .count = count};
  if (function_ == Function::stddev) totals.squares = groups.sum(group, squares_);
  if (codes_->type == ColumnType::floating) totals.sum_exponent = codes_->lowest_scale - 1074;
  totals.squares_exponent = 2 * totals.sum_exponent;
  if (!codes_->all_finite) {
    totals.has_minus_infinity = key_float(groups.peak(group, least_)) == -HUGE_VAL;
    totals.has_plus_infinity = key_float(groups.peak(group, greatest_)) == HUGE_VAL;
  }
  const Statistic statistic = function_ == Function::stddev ? Statistic::deviation
                              : function_ == Function::avg  ? Statistic::mean
                                                            : Statistic::sum;
  const auto result = std::bit_cast<double>(totals.rounded(statistic, 1));
  return codes_->type == ColumnType::decimal ? result / static_cast<double>(csv::power_of_ten(codes_->detail.scale))
                                             : result;
}

void Aggregate::store(const Groups& groups, std::size_t group, Column& result) const {
  const i64 count = groups.count(group, count_);
  if (codes_ && count < (function_ == Function::stddev ? 2 : 1)) return;
  result.missing[group] = 0;
  if (!codes_) {
    result.integers[group] = count;
  } else if (!codes_->all_finite &&
             (ib_key_is_nan(groups.peak(group, least_)) | ib_key_is_nan(groups.peak(group, greatest_))) != 0) {
    result.floats[group] = nan;
  } else if (function_ == Function::min || function_ == Function::max) {
    codes_->store(groups.peak(group, function_ == Function::min ? least_ : greatest_), result, group);
  } else if (codes_->type == ColumnType::floating || function_ == Function::stddev) {
    // A deviation does not change when every value is shifted, so the codes of integers serve as they are.
    result.floats[group] = float_statistic(groups, group, count);
  } else if (const __int128_t sum =
                 integer_sum(groups.sum(group, sum_)) + __int128_t{count} * key_integer(codes_->base);
             function_ == Function::avg) {
    result.floats[group] = csv::nearest_quotient(sum, __int128_t{count} * csv::power_of_ten(codes_->detail.scale));
  } else if (sum == static_cast<i64>(sum)) {
    result.integers[group] = static_cast<i64>(sum);
  } else {
    throw ValueError(fmt::format("{} overflow: the sum of {} does not fit in 64 bits; avg has no such limit",
                                 column_type_name(codes_->type), excerpt(operand_text_)));
  }
}

Column Aggregate::values(const Groups& groups) const {
  const bool gives_float = function_ == Function::avg || function_ == Function::stddev;
  Column result = codes_ && !gives_float
                      ? null_column(codes_->type, groups.size(), codes_->detail)
                      : null_column(gives_float ? ColumnType::floating : ColumnType::integer, groups.size());
  const auto count = static_cast<i64>(groups.size());
  const int threads = count <= groups_per_task ? 1 : available_cpus();
  parallel_ranges(count, groups_per_task, threads, [&](i64 first, i64 end) {
    for (i64 group = first; group < end; ++group) store(groups, group, result);
  });
  return result;
}

}  // namespace isobit::table
