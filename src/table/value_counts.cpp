#include "table/value_counts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ops/reduce/exact_totals.hpp"
#include "table/aggregates.hpp"
#include "table/dialect.hpp"
#include "table/results.hpp"

namespace isobit::table {
namespace {

using namespace table_dialect;
using Kind = Expression::Kind;

/// The distinct values of one group, rising.
struct Counts {
  std::vector<u64> codes;
  /// How many rows have each code or a lower one.
  std::vector<i64> ends;

  [[nodiscard]] u64 at_rank(i64 rank) const { return codes[std::ranges::upper_bound(ends, rank) - ends.begin()]; }
};

/// (low * (whole - share) + high * share) / whole, rounded once. `whole` is below 2^30.
double mean_of_floats(u64 low, u64 high, i64 share, i64 whole) {
  if (share == 0 || low == high) return key_float(low);
  std::array<i64, max_scale / 32 + 4> digits{};
  for (const auto& [key, weight] : {std::pair(low, whole - share), std::pair(high, share)}) {
    const IbTerm term = ib_key_adds(key) != 0 ? ib_float_term(key, 0) : IbTerm{};
    for (int k = 0; k < 3; ++k) digits[term.word + k] += (term.negative != 0 ? -weight : weight) * term.digit[k];
  }
  const ExactTotals<i64> totals{.sum = digits,
                                .sum_exponent = -1074,
                                .count = whole,
                                .has_plus_infinity = key_float(high) == HUGE_VAL,
                                .has_minus_infinity = key_float(low) == -HUGE_VAL};
  return std::bit_cast<double>(totals.rounded(Statistic::mean));
}

void append_answer(const Expression& aggregate, const ColumnCodes& codes, const Counts& counts, Column& result) {
  const std::size_t row = result.missing.size();
  resize(result, row + 1);
  if (aggregate.kind == Kind::count_distinct) {
    result.missing[row] = 0;
    result.integers[row] = std::ssize(counts.codes);
    return;
  }
  if (counts.codes.empty()) return;
  if (codes.type == ColumnType::floating && ib_key_is_nan(counts.codes.back()) != 0)
    return codes.store(counts.codes.back(), result, row);
  const auto fraction = std::get<csv::Decimal>(aggregate.literal);
  const i64 whole = csv::power_of_ten(fraction.scale);
  const __int128_t rows = counts.ends.back();
  if (aggregate.kind == Kind::quantile_disc) {
    const auto needed = static_cast<i64>((rows * fraction.units + whole - 1) / whole);
    return codes.store(counts.at_rank(std::max<i64>(needed - 1, 0)), result, row);
  }
  const auto rank = static_cast<i64>((rows - 1) * fraction.units / whole);
  const auto share = static_cast<i64>((rows - 1) * fraction.units % whole);
  const u64 low = counts.at_rank(rank);
  const u64 high = counts.at_rank(share > 0 ? rank + 1 : rank);
  result.missing[row] = 0;
  result.floats[row] =
      codes.type == ColumnType::floating
          ? mean_of_floats(low, high, share, whole)
          : csv::nearest_quotient(__int128_t{key_integer(codes.base + low)} * whole + __int128_t{high - low} * share,
                                  __int128_t{whole} * csv::power_of_ten(codes.detail.scale));
}

}  // namespace

std::vector<Column> from_value_counts(Store& store, const std::optional<Expression>& where,
                                      std::span<const Expression> keys, std::span<const Expression* const> aggregates) {
  Scanner scanner(store);
  scanner.set_filter(where);
  const Tally rows = count_rows(scanner);
  std::vector<Value> values;
  for (const Expression& key : keys) values.push_back(scanner.bind(key));
  const Value& operand = values.emplace_back(scanner.bind(aggregates[0]->operands[0]));

  std::vector<Column> results;
  for (const Expression* aggregate : aggregates) {
    scanner.builder().subject = aggregate->text;
    if (aggregate->kind == Kind::quantile_cont)
      required(operand, operand.is_number(), ColumnType::integer, "numbers, unlike quantile_disc");
    results.push_back(
        aggregate->kind == Kind::quantile_disc
            ? null_column(operand.type(), 0, operand.codes.detail)
            : null_column(aggregate->kind == Kind::count_distinct ? ColumnType::integer : ColumnType::floating, 0));
  }

  Grouping grouping(scanner, values);
  const Groups pairs = grouping.run();
  Counts counts;
  const auto end_group = [&] {
    for (std::size_t k = 0; k < results.size(); ++k) append_answer(*aggregates[k], operand.codes, counts, results[k]);
    counts.codes.clear();
    counts.ends.clear();
  };
  const auto starts_group = [&](std::size_t pair) {
    for (std::size_t k = 0; k < keys.size(); ++k) {
      if (grouping.key_code(pairs, pair, k) != grouping.key_code(pairs, pair - 1, k)) return true;
    }
    return false;
  };
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    if (pair > 0 && starts_group(pair)) end_group();
    if (const std::optional<u64> code = grouping.key_code(pairs, pair, keys.size())) {
      counts.codes.push_back(*code);
      counts.ends.push_back((counts.ends.empty() ? 0 : counts.ends.back()) + pairs.count(pair, rows));
    }
  }
  if (pairs.size() > 0 || keys.empty()) end_group();
  return results;
}

}  // namespace isobit::table
