#include "table/used_columns.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "isobit/detail/text.hpp"

namespace isobit::table {
namespace {

/// In lower case.
struct Mentions {
  void add(const Expression& expression, std::set<std::string>& names) {
    has_star = has_star || expression.kind == Expression::Kind::every_column;
    if (expression.kind == Expression::Kind::column) names.insert(lower_case(expression.name));
    for (const Expression& operand : expression.operands) add(operand, expression.is_aggregate() ? columns : names);
  }

  std::set<std::string> columns;
  std::set<std::string> columns_or_aliases;
  bool has_star = false;
};

}  // namespace

std::vector<std::size_t> used_columns(const Statement& statement, std::span<const CsvColumn> columns) {
  Mentions mentions;
  if (statement.where) mentions.add(*statement.where, mentions.columns);
  if (statement.having) mentions.add(*statement.having, mentions.columns_or_aliases);
  for (const SelectItem& item : statement.items) mentions.add(item.expression, mentions.columns);
  for (const Expression& expression : statement.group_by) mentions.add(expression, mentions.columns_or_aliases);
  for (const OrderItem& item : statement.order_by) mentions.add(item.expression, mentions.columns_or_aliases);

  std::vector<std::size_t> used;
  std::set<std::string> known;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const std::string& name = *known.insert(lower_case(columns[c].name)).first;
    if (mentions.columns.contains(name) || mentions.columns_or_aliases.contains(name)) used.push_back(c);
  }
  const bool has_columns = std::ranges::includes(known, mentions.columns);
  for (const SelectItem& item : statement.items) {
    if (item.alias) known.insert(lower_case(*item.alias));
  }
  if (mentions.has_star || !has_columns || !std::ranges::includes(known, mentions.columns_or_aliases)) {
    used.resize(columns.size());
    std::iota(used.begin(), used.end(), 0);
  }
  // Any column serves to count rows, and integers are the quickest to pack.
  if (used.empty()) {
    const auto plain = std::ranges::find(columns, ColumnType::integer, &CsvColumn::type);
    used.push_back(plain == columns.end() ? 0 : plain - columns.begin());
  }
  return used;
}

}  // namespace isobit::table
