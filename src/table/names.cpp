#include "table/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/printable.hpp"
#include "isobit/detail/text.hpp"
#include "isobit/error.hpp"
#include "table/dialect.hpp"

namespace isobit::table {
namespace {

using Kind = Expression::Kind;

/// Aliases and positions are replaced by copies, of at most so many nodes in all.
constexpr std::size_t max_copied_nodes = 1 << 19;

std::size_t node_count(const Expression& expression) {
  std::size_t count = 1;
  for (const Expression& operand : expression.operands) count += node_count(operand);
  return count;
}

/// Checks the text columns whose values an expression may pass on.
void check_text_order(Store& store, const Expression& expression, OrderUse use) {
  if (expression.by_bytes) return;
  const Kind kind = expression.kind;
  if (kind == Kind::column) return store.check_order(expression.column, use);
  const bool is_case = kind == Kind::choice || kind == Kind::match;
  if (!is_case && kind != Kind::coalesce && kind != Kind::nullif &&
      (kind != Kind::cast || expression.type != ColumnType::text))
    return;
  const std::size_t count = expression.operands.size();
  for (std::size_t k = 0; k < count; ++k) {
    const bool is_result = k + 1 == count || (k > 0 && (count - k) % 2 == 0);
    if (!is_case || is_result) check_text_order(store, expression.operands[k], use);
  }
}

void check_orders_within(Store& store, const Expression& expression) {
  using namespace table_dialect;
  const std::vector<Expression>& operands = expression.operands;
  for (const Expression& operand : operands) check_orders_within(store, operand);
  if (expression.kind == Kind::min || expression.kind == Kind::max || expression.kind == Kind::quantile_disc)
    check_text_order(store, operands[0], OrderUse::extremes);
  const bool orders =
      expression.kind == Kind::between || (expression.kind == Kind::comparison && expression.outcomes != IB_EQUAL &&
                                           (expression.outcomes & IB_UNORDERED) == 0);
  // A side that cannot be text has an error of its own.
  const auto needs_no_check = [](const Expression& side) {
    return side.by_bytes || (side.kind == Kind::literal && !std::holds_alternative<std::string>(side.literal)) ||
           (side.kind == Kind::cast && side.type != ColumnType::text);
  };
  if (!orders || std::ranges::any_of(operands, needs_no_check)) return;
  for (const Expression& side : operands) check_text_order(store, side, OrderUse::comparisons);
}

class Resolver {
 public:
  explicit Resolver(const TableFile& file) : file_(file) {}

  void add_item(SelectItem item) {
    if (item.expression.kind == Kind::every_column) return add_every_column();
    look_up(item.expression, Aliases::none);
    if (item.alias) aliased_.push_back(items.size());
    const bool is_column = item.expression.kind == Kind::column;
    if (!item.alias)
      item.alias = is_column ? file_.columns()[item.expression.column].name : std::string(item.expression.text);
    items.push_back(std::move(item));
  }

  /// Whether a name may be an alias, and whether it then hides a column of the table.
  enum class Aliases : std::uint8_t { none, after_columns, before_columns };

  void look_up(Expression& expression, Aliases aliases, bool is_compared = false) {
    const Kind kind = expression.kind;
    if (kind == Kind::every_column) throw ValueError("'*' can only stand alone after SELECT");
    if (kind != Kind::column) {
      const Aliases within = expression.is_aggregate() ? Aliases::none : std::min(aliases, Aliases::after_columns);
      for (Expression& operand : expression.operands)
        look_up(operand, within, kind >= Kind::comparison && kind <= Kind::match);
      return;
    }
    if (aliases == Aliases::before_columns ||
        (aliases == Aliases::after_columns && !file_.names().find(expression.name))) {
      for (const std::size_t item : aliased_) {
        if (equal_ignoring_case(items[item].alias.value_or(""), expression.name)) return copy_item(item, expression);
      }
    }
    try {
      expression.column = find_column(file_, expression.name);
    } catch (const ValueError& error) {
      const bool may_be_text = is_compared && expression.text.starts_with('"');
      throw ValueError(error.what() + std::string(may_be_text ? ". Text goes in single quotes" : ""));
    }
  }

  /// The same for a term of GROUP BY or ORDER BY, which may also be a position.
  void look_up_term(Expression& term, Aliases aliases, std::string_view clause) {
    const auto* position = term.kind == Kind::literal ? std::get_if<std::int64_t>(&term.literal) : nullptr;
    if (position == nullptr) return look_up(term, aliases);
    if (*position < 1 || *position > std::ssize(items))
      throw ValueError(fmt::format("{} {}: positions in the result go from 1 to {}", clause, *position, items.size()));
    copy_item(*position - 1, term);
  }

  std::vector<SelectItem> items;

 private:
  void add_every_column() {
    if (items.size() >= max_columns)
      throw ValueError(fmt::format("the result has too many columns: '*' adds none beyond {}", max_columns));
    for (std::size_t c = 0; c < file_.columns().size(); ++c) {
      const std::string& name = file_.columns()[c].name;
      items.push_back({{.kind = Kind::column, .name = name, .column = c, .text = name}, name});
    }
  }

  void copy_item(std::size_t item, Expression& reference) {
    copied_nodes_ += node_count(items[item].expression);
    if (copied_nodes_ > max_copied_nodes) throw ValueError("the query is too long once its aliases are spelled out");
    const bool by_bytes = reference.by_bytes;
    reference = items[item].expression;
    reference.by_bytes |= by_bytes;
  }

  const TableFile& file_;
  std::vector<std::size_t> aliased_;
  std::size_t copied_nodes_ = 0;
};

}  // namespace

Statement resolve_names(Statement statement, Store& store) {
  using Aliases = Resolver::Aliases;
  Resolver resolver(store.file());
  for (SelectItem& item : statement.items) resolver.add_item(std::move(item));
  if (statement.where) resolver.look_up(*statement.where, Aliases::none);
  for (Expression& key : statement.group_by) {
    resolver.look_up_term(key, Aliases::after_columns, "GROUP BY");
    if (key.has_aggregate()) throw ValueError("an aggregate is not allowed in GROUP BY");
  }
  if (statement.having) resolver.look_up(*statement.having, Aliases::after_columns);
  for (OrderItem& item : statement.order_by)
    resolver.look_up_term(item.expression, Aliases::before_columns, "ORDER BY");
  statement.items = std::move(resolver.items);

  for (const SelectItem& item : statement.items) check_orders_within(store, item.expression);
  for (const Expression& key : statement.group_by) check_orders_within(store, key);
  for (const OrderItem& item : statement.order_by) {
    check_orders_within(store, item.expression);
    check_text_order(store, item.expression, OrderUse::sorting);
  }
  for (const std::optional<Expression>* condition : {&statement.where, &statement.having}) {
    if (*condition) check_orders_within(store, **condition);
  }
  return statement;
}

std::size_t find_column(const TableFile& file, std::string_view name) {
  if (const auto found = file.names().find(name)) return *found;
  const std::span<const ColumnHead> columns = file.columns();
  constexpr std::size_t most_listed = 30;
  std::string list;
  for (const ColumnHead& column : columns.first(std::min(columns.size(), most_listed))) {
    list += (list.empty() ? "" : ", ") + excerpt(column.name);
  }
  if (columns.size() > most_listed) list += fmt::format(" and {} more", columns.size() - most_listed);
  throw ValueError(fmt::format("there is no column {}; the columns are {}", excerpt(name), list));
}

}  // namespace isobit::table
