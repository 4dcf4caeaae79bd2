#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "csv/decimals.hpp"
#include "isobit/csv.hpp"

// A SELECT statement as it was written, before any name in it is looked up. It points into its text.

namespace isobit::table {

inline constexpr std::size_t max_sql_bytes = std::size_t{1} << 20;
inline constexpr int max_sql_nesting = 64;
inline constexpr int max_sql_conditions = 256;
inline constexpr std::size_t max_sql_list_items = 256;

/// Ends the refusal of anything that a database would run.
inline constexpr std::string_view duckdb_advice =
    "; DuckDB can read the table in Python: t = isobit.Table.from_csv(FILE); duckdb.sql(SQL)";

/// `monostate` is NULL.
using Literal = std::variant<std::monostate, bool, std::int64_t, csv::Decimal, double, std::string>;

enum class TimeUnit : std::uint8_t { year, quarter, month, week, day, hour, minute, second, dow, isodow, doy };

struct Expression {
  enum class Kind : std::uint8_t {
    column,
    every_column,
    literal,

    all,
    any,
    inversion,
    comparison,
    between,
    /// The first operand is looked for among the others.
    in_list,
    is_null,
    /// A text, a pattern, and perhaps an escape.
    like,
    ilike,
    /// Conditions and results in turn, and then the result of ELSE. A match starts with the value to compare.
    choice,
    match,
    coalesce,
    nullif,
    cast,

    add,
    subtract,
    multiply,
    divide,
    quotient,
    remainder,
    negative,
    abs,
    round,
    floor,
    ceil,
    sqrt,
    exp,
    ln,
    log10,
    power,

    interval,
    date_part,
    date_trunc,
    date_diff,

    count,
    sum,
    avg,
    min,
    max,
    stddev,
    count_distinct,
    quantile_cont,
    quantile_disc,
  };

  Kind kind = Kind::literal;
  std::vector<Expression> operands = {};
  /// A value, or a quantile's fraction.
  Literal literal = {};
  /// A column's name and, once that has been looked up, its position.
  std::string name = {};
  std::size_t column = 0;
  /// The outcomes that make a comparison true: IB_LESS and the like.
  int outcomes = 0;
  TimeUnit unit = TimeUnit::day;
  /// What a cast makes. A decimal's precision is its most digits.
  ColumnType type = ColumnType::integer;
  int precision = 0;
  int scale = 0;

  std::string_view text = {};
  /// COLLATE BINARY follows it.
  bool by_bytes = false;
  /// Of the tree below it.
  int height = 0;

  [[nodiscard]] bool is_aggregate() const { return kind >= Kind::count; }
  [[nodiscard]] bool has_aggregate() const;
  /// Whether they have the same value, once their names have been looked up.
  [[nodiscard]] bool operator==(const Expression& other) const;
};

struct SelectItem {
  Expression expression;
  std::optional<std::string> alias = {};
};

struct OrderItem {
  Expression expression;
  bool descending = false;
  bool nulls_first = true;
};

struct Statement {
  bool distinct = false;
  std::vector<SelectItem> items;
  std::optional<Expression> where;
  std::vector<Expression> group_by;
  std::optional<Expression> having;
  std::vector<OrderItem> order_by;
  std::optional<std::int64_t> limit;
  std::int64_t offset = 0;
};

/// Throws a `ValueError` that gives the position, and names anything outside the subset.
Statement parse_sql(std::string_view sql);

}  // namespace isobit::table
