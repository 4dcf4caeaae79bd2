#include "table/oracle.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "support/exact.hpp"

namespace isobit::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

bool is_nan(const Cell& cell) { return std::holds_alternative<double>(cell) && std::isnan(std::get<double>(cell)); }

/// Null, then the values with -0 below +0, then NaN.
bool cell_less(const Cell& a, const Cell& b) {
  if (is_nan(a) || is_nan(b)) return !is_nan(a);
  if (a == b && std::holds_alternative<double>(a))
    return std::signbit(std::get<double>(a)) && !std::signbit(std::get<double>(b));
  return a < b;
}

Cell as_key(const Cell& cell) { return is_nan(cell) ? nan : cell == Cell(0.0) ? 0.0 : cell; }

/// The root's first 1,200 binary places and, if there are more, one more 1: enough to round any double right.
double rounded_root(const mpq_class& value) {
  const mpz_class scaled = value.get_num() << 2400;
  const mpz_class root = sqrt(scaled / value.get_den());
  mpq_class close(2 * root + (root * root * value.get_den() == scaled ? 0 : 1), mpz_class(1) << 1201);
  close.canonicalize();
  return round_exactly<double>(close);
}

Cell statistic(const std::string& function, const std::vector<Cell>& values) {
  const long count = std::ssize(values);
  if (function == "count") return count;
  if (count < (function == "stddev" ? 2 : 1)) return {};
  if (std::ranges::any_of(values, is_nan)) return nan;
  if (function == "min") return *std::min_element(values.begin(), values.end(), cell_less);
  if (function == "max") return *std::max_element(values.begin(), values.end(), cell_less);

  const bool whole = std::holds_alternative<std::int64_t>(values[0]);
  double infinite = 0;
  mpq_class sum;
  mpq_class squares;
  for (const Cell& cell : values) {
    if (!whole && std::isinf(std::get<double>(cell))) {
      infinite += std::get<double>(cell);
      continue;
    }
    const mpq_class value = whole ? mpq_class(std::get<std::int64_t>(cell)) : mpq_class(std::get<double>(cell));
    sum += value;
    if (function == "stddev") squares += value * value;
  }
  if (infinite != 0) return std::isnan(infinite) || function == "stddev" ? nan : infinite;
  if (function == "stddev") return rounded_root((squares - sum * sum / count) / (count - 1));
  if (function == "avg") return round_exactly<double>(sum / count);
  return whole ? Cell(sum.get_num().get_si()) : Cell(round_exactly<double>(sum));
}

}  // namespace

std::string OracleQuery::sql() const {
  std::vector<std::string> items = keys;
  for (const auto& [function, column] : aggregates) items.push_back(fmt::format("{}({})", function, column));
  return fmt::format("SELECT {} FROM t{}{}{}{}", fmt::join(items, ", "), where.empty() ? "" : " WHERE ", where,
                     keys.empty() ? "" : " GROUP BY ", fmt::join(keys, ", "));
}

std::vector<std::string> OracleQuery::answer(const std::vector<Column>& columns) const {
  std::map<std::string, const Column*> named;
  for (const Column& column : columns) named[column.name] = &column;
  const auto key_less = [](const std::vector<Cell>& a, const std::vector<Cell>& b) {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), cell_less);
  };
  std::map<std::vector<Cell>, std::vector<std::int64_t>, decltype(key_less)> groups;
  if (keys.empty()) groups[{}];
  for (std::int64_t row = 0; row < columns[0].size(); ++row) {
    const auto cell = [&](const std::string& name) { return cell_at(*named.at(name), row); };
    if (passes && !passes(cell)) continue;
    std::vector<Cell> key;
    key.reserve(keys.size());
    for (const std::string& name : keys) key.push_back(as_key(cell(name)));
    groups[key].push_back(row);
  }

  std::vector<std::string> lines;
  for (const auto& [key, rows] : groups) {
    std::string& line = lines.emplace_back();
    for (const Cell& cell : key) line += cell_bits(cell) + " ";
    for (const auto& [function, name] : aggregates) {
      std::vector<Cell> values;
      for (const std::int64_t row : rows) {
        const Cell cell = name == "*" ? Cell(row) : cell_at(*named.at(name), row);
        if (cell.index() != 0) values.push_back(cell);
      }
      line += cell_bits(statistic(function, values)) + " ";
    }
  }
  return lines;
}

}  // namespace isobit::test
