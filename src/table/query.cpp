// Splits a statement into what scans compute, and what the host then does with their groups or rows.

#include "table/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "io/printable.hpp"
#include "isobit/error.hpp"
#include "table/aggregates.hpp"
#include "table/host_evaluation.hpp"
#include "table/names.hpp"
#include "table/select_rows.hpp"
#include "table/value_counts.hpp"

namespace isobit::table {
namespace {

using Kind = Expression::Kind;

constexpr std::size_t max_aggregates = 1024;

std::size_t place_among(std::vector<Expression>& list, const Expression& expression) {
  const std::size_t place = std::ranges::find(list, expression) - list.begin();
  if (place == list.size()) list.push_back(expression);
  return place;
}

/// The scans of a query that has groups. Their results are a column for each key, and then for each aggregate.
class GroupedScans {
 public:
  GroupedScans(Store& store, const std::optional<Expression>& where, std::span<const Expression> keys)
      : store_(store), where_(where) {
    for (const Expression& key : keys) place_among(keys_, key);
  }

  /// Makes an expression refer to those results, in place of the table's columns.
  void take_over(Expression& expression) {
    std::size_t place = std::ranges::find(keys_, expression) - keys_.begin();
    if (expression.is_aggregate()) {
      place += place_among(aggregates_, expression);
      if (aggregates_.size() > max_aggregates)
        throw ValueError(fmt::format("a query may have at most {} aggregates", max_aggregates));
    } else if (place == keys_.size() || expression.kind == Kind::literal) {
      if (expression.kind == Kind::column) {
        throw ValueError(fmt::format("the column {} must be in GROUP BY, or inside an aggregate",
                                     excerpt(store_.summaries()[expression.column].name)));
      }
      for (Expression& operand : expression.operands) take_over(operand);
      return;
    }
    expression = {.kind = Kind::column, .column = place, .text = expression.text};
  }

  std::vector<Column> run() {
    if (keys_.empty() && aggregates_.empty())
      aggregates_.push_back({.kind = Kind::count, .operands = {{.literal = true}}});
    std::vector<Column> results(keys_.size() + aggregates_.size());
    if (!keys_.empty() || !std::ranges::all_of(aggregates_, needs_value_counts)) tally(results);
    std::vector<bool> is_done(aggregates_.size());
    for (std::size_t k = 0; k < aggregates_.size(); ++k) {
      if (is_done[k] || !needs_value_counts(aggregates_[k])) continue;
      std::vector<const Expression*> alike;
      for (const Expression& other : aggregates_) {
        if (needs_value_counts(other) && other.operands == aggregates_[k].operands) alike.push_back(&other);
      }
      std::vector<Column> columns = from_value_counts(store_, where_, keys_, alike);
      for (std::size_t i = 0; i < alike.size(); ++i) {
        const std::size_t place = alike[i] - aggregates_.data();
        is_done[place] = true;
        results[keys_.size() + place] = std::move(columns[i]);
      }
    }
    return results;
  }

 private:
  void tally(std::span<Column> results) {
    Scanner scanner(store_);
    scanner.set_filter(where_);
    count_rows(scanner);
    std::vector<Value> keys;
    keys.reserve(keys_.size());
    for (const Expression& key : keys_) keys.push_back(scanner.bind(key));
    std::vector<std::pair<std::size_t, Aggregate>> tallied;
    for (std::size_t k = 0; k < aggregates_.size(); ++k) {
      if (!needs_value_counts(aggregates_[k]))
        tallied.emplace_back(keys.size() + k, Aggregate(scanner, aggregates_[k]));
    }
    Grouping grouping(scanner, keys);
    const Groups groups = grouping.run();
    for (std::size_t k = 0; k < keys.size(); ++k) results[k] = grouping.key_column(groups, k);
    for (const auto& [place, aggregate] : tallied) results[place] = aggregate.values(groups);
  }

  Store& store_;
  const std::optional<Expression>& where_;
  std::vector<Expression> keys_;
  std::vector<Expression> aggregates_;
};

bool has_groups(const Statement& statement) {
  const auto aggregates = [](const auto& item) { return item.expression.has_aggregate(); };
  return !statement.group_by.empty() || statement.having || std::ranges::any_of(statement.items, aggregates) ||
         std::ranges::any_of(statement.order_by, aggregates);
}

std::vector<Column> grouped_result(Store& store, Statement& statement, std::vector<Expression> outputs,
                                   RowRange range) {
  const bool groups_are_distinct = !has_groups(statement);
  GroupedScans scans(store, statement.where, groups_are_distinct ? outputs : statement.group_by);
  const std::size_t selected = outputs.size();
  std::vector<SortKey> order;
  for (const OrderItem& item : statement.order_by) {
    order.push_back({place_among(outputs, item.expression), item.descending, item.nulls_first});
    if (statement.distinct && outputs.size() > selected)
      throw ValueError(
          fmt::format("with DISTINCT, ORDER BY can only use what is selected, not {}", excerpt(item.expression.text)));
  }
  for (Expression& output : outputs) scans.take_over(output);
  if (statement.having) scans.take_over(*statement.having);

  std::vector<Column> columns = scans.run();
  if (statement.having) keep_rows(columns, rows_where(*statement.having, columns));
  columns = evaluate(outputs, std::move(columns));
  if (statement.distinct && !groups_are_distinct) keep_distinct_rows(columns);
  sort_and_limit(columns, order, range.end);
  columns.resize(selected);
  drop_first_rows(columns, range.first);
  return columns;
}

}  // namespace

QueryResult run_query(Store& store, Statement statement) {
  statement = resolve_names(std::move(statement), store);
  std::vector<Expression> outputs;
  outputs.reserve(statement.items.size());
  for (const SelectItem& item : statement.items) outputs.push_back(item.expression);
  const auto first = static_cast<std::size_t>(statement.offset);
  const RowRange range{first, statement.limit ? first + *statement.limit : SIZE_MAX};

  QueryResult result;
  if (statement.distinct || has_groups(statement)) {
    result.columns = grouped_result(store, statement, std::move(outputs), range);
  } else {
    result.columns = select_rows(store, statement.where, std::move(outputs), statement.order_by, range);
  }
  result.rows = result.columns[0].size();
  for (std::size_t k = 0; k < result.columns.size(); ++k)
    result.columns[k].name = statement.items[k].alias.value_or("");
  return result;
}

}  // namespace isobit::table
