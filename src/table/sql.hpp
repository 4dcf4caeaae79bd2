#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// A SELECT statement as it was written, before any name in it is looked up.

namespace isobit::table {

inline constexpr std::size_t max_sql_bytes = std::size_t{1} << 20;
inline constexpr int max_sql_nesting = 64;
inline constexpr int max_sql_conditions = 256;
inline constexpr std::size_t max_sql_list_items = 256;

/// DATE '2024-02-29'
struct Date {
  std::int64_t days = 0;
};

/// `monostate` is NULL.
using Literal = std::variant<std::monostate, std::int64_t, double, std::string, Date>;

/// One side of a comparison.
struct Comparand {
  std::optional<std::string> column = {};
  Literal literal = {};
  bool double_quoted = false;
  /// COLLATE BINARY follows it.
  bool by_bytes = false;
};

struct Condition {
  enum class Kind : std::uint8_t { all, any, comparison, is_null, in_list };

  Kind kind = Kind::all;
  bool negated = false;
  std::vector<Condition> parts = {};
  Comparand left = {};
  Comparand right = {};
  /// The outcomes that make a comparison true: IB_LESS and the like.
  int outcomes = 0;
  std::vector<Literal> list = {};
};

struct Expression {
  enum class Kind : std::uint8_t { column, every_column, position, count_rows, count, sum, avg, min, max, stddev };

  Kind kind = Kind::column;
  std::string column = {};
  /// In the select list, from 1.
  std::int64_t position = 0;
  std::string text = {};
  /// COLLATE BINARY follows the column of an aggregate.
  bool by_bytes = false;

  [[nodiscard]] bool is_aggregate() const { return kind >= Kind::count_rows; }
};

struct SelectItem {
  Expression expression;
  std::optional<std::string> alias = {};
};

struct OrderItem {
  Expression expression;
  bool by_bytes = false;
  bool descending = false;
  bool nulls_first = true;
};

struct Statement {
  std::vector<SelectItem> items;
  /// With no parts, it is true.
  Condition where;
  std::vector<Expression> group_by;
  std::vector<OrderItem> order_by;
  std::optional<std::int64_t> limit;
};

/// Throws a `ValueError` that gives the position, and names anything outside the subset.
Statement parse_sql(std::string_view sql);

}  // namespace isobit::table
