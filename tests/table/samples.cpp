#include "table/samples.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

namespace isobit::test {
namespace {

using std::int64_t;
using std::uint64_t;
using enum ColumnType;

uint64_t scrambled(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

/// 0 half of the time, 1 a quarter, and so on.
int64_t geometric(uint64_t word, int highest) { return std::min(std::countr_zero(word), highest); }
int64_t below(uint64_t word, uint64_t limit) { return static_cast<int64_t>((word >> 20) % limit); }
Cell or_null(uint64_t word, const Cell& value) { return word >> 61 == 0 ? Cell() : value; }

Cell wide_integer(int64_t /*row*/, uint64_t word) {
  using Limits = std::numeric_limits<int64_t>;
  const int64_t edges[]{Limits::min(), Limits::max(), Limits::min() + 1, 0};
  return or_null(word, word % 16 < 4 ? edges[word % 16] : static_cast<int64_t>(scrambled(word)));
}

/// With NaNs whose keys are the lowest and the highest of all.
Cell odd_float(int64_t /*row*/, uint64_t word) {
  const uint64_t bits[]{0,
                        1ULL << 63,
                        0x3ff8000000000000,
                        1,
                        0x7ff0000000000000,
                        0xfff0000000000000,
                        ~0ULL >> 1,
                        0x7ff0000000000001,
                        ~0ULL,
                        0xffefffffffffffff};
  return or_null(word, std::bit_cast<double>(bits[geometric(word, 9)]));
}

Cell any_finite_float(int64_t /*row*/, uint64_t word) {
  const auto value = std::bit_cast<double>(scrambled(word));
  return or_null(word, std::isfinite(value) ? value : 5e-324);
}

Cell mixed_integer(int64_t row, uint64_t word) {
  switch (row / 1000 % 5) {
    case 0: return geometric(word, 20) * 9;
    case 1: return below(word, 64);
    case 2: return {};
    case 3: return or_null(word, below(word, 3) * 50);
    default: return int64_t{7};
  }
}

}  // namespace

Cell cell_at(const Column& column, int64_t row) {
  if (!column.missing.empty() && column.missing.at(row) != 0) return {};
  if (column.type == text) return column.texts.at(row);
  return column.type == floating ? Cell(column.floats.at(row)) : Cell(column.integers.at(row));
}

Column make_column(const std::string& name, ColumnType type, int64_t rows,
                   const std::function<Cell(int64_t, uint64_t)>& make) {
  uint64_t seed = 0;
  for (const char c : name) seed = scrambled(seed + static_cast<unsigned char>(c));
  Column column{name, type};
  for (int64_t row = 0; row < rows; ++row) {
    const Cell cell = make(row, scrambled(seed + row * 0x9e3779b97f4a7c15));
    const bool is_null = cell.index() == 0;
    column.missing.push_back(is_null ? 1 : 0);
    if (type == text) {
      column.texts.push_back(is_null ? "" : std::get<std::string>(cell));
    } else if (type == floating) {
      column.floats.push_back(is_null ? 0 : std::get<double>(cell));
    } else {
      column.integers.push_back(is_null ? 0 : std::get<int64_t>(cell));
    }
  }
  return column;
}

std::vector<Column> sample_columns(int64_t rows) {
  std::vector<Column> columns;
  const auto add = [&](const std::string& name, ColumnType type, const std::function<Cell(int64_t, uint64_t)>& make) {
    columns.push_back(make_column(name, type, rows, make));
  };
  add("skewed", integer, [](int64_t, uint64_t word) { return or_null(word, geometric(word, 7) - 2); });
  add("deep", integer,
      [](int64_t, uint64_t word) { return word % 32 == 0 ? below(word, 5000) : geometric(word >> 5, 9); });
  add("sparse", integer,
      [](int64_t, uint64_t word) { return or_null(word, (geometric(word, 5) - 3) * 100'000'000'007); });
  add("uniform", integer, [](int64_t, uint64_t word) { return below(word, 500) - 100; });
  add("wide", integer, wide_integer);
  add("large", integer, [](int64_t, uint64_t word) { return static_cast<int64_t>(word >> 3); });
  add("mixed", integer, mixed_integer);
  add("constant", integer, [](int64_t, uint64_t) { return int64_t{-42}; });
  add("absent", floating, [](int64_t, uint64_t) { return Cell(); });
  add("price", floating,
      [](int64_t, uint64_t word) { return or_null(word, static_cast<double>(geometric(word, 30)) * 0.1 - 0.2); });
  add("real", floating, any_finite_float);
  add("odd", floating, odd_float);
  add("day", date, [](int64_t, uint64_t word) { return or_null(word, 19000 + below(word, 7)); });
  add("word", text, [](int64_t, uint64_t word) {
    return or_null(word, word % 50 == 0 ? "" : fmt::format("w{}", geometric(word, 12)));
  });
  add("label", text, [](int64_t row, uint64_t word) { return or_null(word, fmt::format("w{}", row * 7 % 1009)); });
  return columns;
}

std::vector<Column> version_1_columns() {
  constexpr auto first_block = static_cast<int64_t>(version_1_block_rows);
  std::vector<Column> columns;
  // To keep the file small, most columns vary in the second block alone.
  const auto add = [&](const std::string& name, ColumnType type, const Cell& at_first,
                       const std::function<Cell(int64_t, uint64_t)>& make) {
    columns.push_back(make_column(name, type, first_block + 400, [&](int64_t row, uint64_t word) {
      return row < first_block ? at_first : make(row, word);
    }));
  };
  columns.push_back(make_column("two tiles", integer, first_block + 400,
                                [](int64_t, uint64_t word) { return word % 9 == 0 ? geometric(word >> 8, 6) : 0; }));
  add("wide", integer, {}, wide_integer);
  add("packed", integer, int64_t{-5}, [](int64_t, uint64_t word) { return or_null(word, below(word, 1000) - 500); });
  add("odd", floating, -0.0, odd_float);
  add("real", floating, {}, any_finite_float);
  add("day", date, int64_t{-719528}, [](int64_t, uint64_t word) { return below(word, 2) * 2932896; });
  add("größe", text, "", [](int64_t, uint64_t word) {
    return or_null(word, word % 8 != 0 ? "é,\"" : fmt::format("={}", below(word, 20)));
  });
  return columns;
}

std::string cell_bits(const Cell& cell) {
  if (const auto* real = std::get_if<double>(&cell))
    return fmt::format("{}#{:x}", *real, std::bit_cast<uint64_t>(*real));
  if (const auto* whole = std::get_if<int64_t>(&cell)) return std::to_string(*whole);
  return cell.index() == 0 ? "NULL" : "'" + std::get<std::string>(cell) + "'";
}

std::vector<std::string> row_texts(const std::vector<Column>& columns) {
  std::vector<std::string> rows(columns.at(0).size());
  for (const Column& column : columns) {
    for (int64_t row = 0; row < std::ssize(rows); ++row) rows[row] += cell_bits(cell_at(column, row)) + " ";
  }
  return rows;
}

}  // namespace isobit::test
