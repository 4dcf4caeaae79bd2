#include "table/results.hpp"

#include <algorithm>
#include <compare>
#include <numeric>

#include "table/dialect.hpp"
#include "table/format.hpp"

namespace isobit::table {
namespace {

std::strong_ordering compare_values(const Column& column, std::size_t a, std::size_t b) {
  if (column.type == ColumnType::text) return column.texts[a] <=> column.texts[b];
  if (column.type != ColumnType::floating) return column.integers[a] <=> column.integers[b];
  const auto key = [&](std::size_t row) { return table_dialect::ib_canonical_key(float_key(column.floats[row])); };
  return key(a) <=> key(b);
}

template <class T>
void take_rows(std::vector<T>& values, std::span<const std::size_t> rows) {
  if (values.empty()) return;
  std::vector<T> taken;
  taken.reserve(rows.size());
  for (const std::size_t row : rows) taken.push_back(std::move(values[row]));
  values = std::move(taken);
}

}  // namespace

void resize(Column& column, std::size_t rows) {
  column.missing.resize(rows, 1);
  if (column.type == ColumnType::text) {
    column.texts.resize(rows);
  } else if (column.type == ColumnType::floating) {
    column.floats.resize(rows);
  } else {
    column.integers.resize(rows);
  }
}

Column null_column(ColumnType type, std::size_t rows, const ColumnDetail& detail) {
  Column column{.name = "", .type = type, .detail = detail};
  resize(column, rows);
  return column;
}

void keep_rows(std::span<Column> columns, std::span<const std::size_t> rows) {
  for (Column& column : columns) {
    take_rows(column.missing, rows);
    take_rows(column.integers, rows);
    take_rows(column.floats, rows);
    take_rows(column.texts, rows);
  }
}

void append_rows(Column& column, Column more) {
  const auto append = [](auto& to, auto& from) {
    to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
  };
  append(column.missing, more.missing);
  append(column.integers, more.integers);
  append(column.floats, more.floats);
  append(column.texts, more.texts);
}

void drop_first_rows(std::span<Column> columns, std::size_t count) {
  if (count == 0) return;
  const std::size_t rows = columns[0].missing.size();
  std::vector<std::size_t> rest(rows - std::min(count, rows));
  std::iota(rest.begin(), rest.end(), count);
  keep_rows(columns, rest);
}

void sort_and_limit(std::span<Column> columns, std::span<const SortKey> keys, std::size_t limit) {
  const std::size_t rows = columns[0].missing.size();
  if (keys.empty()) {
    for (Column& column : columns) resize(column, std::min(rows, limit));
    return;
  }
  const auto comes_first = [&](std::size_t a, std::size_t b) {
    for (const SortKey& key : keys) {
      const Column& column = columns[key.column];
      if (column.missing[a] != column.missing[b]) return (column.missing[a] != 0) == key.nulls_first;
      const std::strong_ordering order = compare_values(column, a, b);
      if (std::is_neq(order)) return std::is_lt(order) != key.descending;
    }
    return a < b;
  };
  std::vector<std::size_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + static_cast<std::ptrdiff_t>(std::min(limit, rows));
  // A small heap turns most rows away with one comparison.
  if (limit <= 256) {
    std::partial_sort(order.begin(), end, order.end(), comes_first);
  } else {
    std::nth_element(order.begin(), end, order.end(), comes_first);
  }
  order.erase(end, order.end());
  std::sort(order.begin(), order.end(), comes_first);
  keep_rows(columns, order);
}

void keep_distinct_rows(std::span<Column> columns) {
  std::vector<SortKey> keys(columns.size());
  for (std::size_t c = 0; c < keys.size(); ++c) keys[c].column = c;
  sort_and_limit(columns, keys, SIZE_MAX);
  std::vector<std::size_t> firsts;
  for (std::size_t row = 0; row < columns[0].missing.size(); ++row) {
    const auto changes = [&](const Column& column) {
      return column.missing[row - 1] != column.missing[row] || std::is_neq(compare_values(column, row - 1, row));
    };
    if (row == 0 || std::ranges::any_of(columns, changes)) firsts.push_back(row);
  }
  keep_rows(columns, firsts);
}

}  // namespace isobit::table
