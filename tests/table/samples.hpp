#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "isobit/table.hpp"

namespace isobit::test {

/// `monostate` is null.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;

Cell cell_at(const Column& column, std::int64_t row);

/// `make` gets the row, and a random word that depends on the row and the name alone.
Column make_column(const std::string& name, ColumnType type, std::int64_t rows,
                   const std::function<Cell(std::int64_t, std::uint64_t)>& make);

/// Columns that between them take every encoding and every path of a scan. `mixed` changes its encoding every 1,000
/// rows.
std::vector<Column> sample_columns(std::int64_t rows);

/// What version_1.ibt holds, in blocks of `version_1_block_rows`. Neither may ever change.
std::vector<Column> version_1_columns();
inline constexpr std::size_t version_1_block_rows = 33000;

/// Each row as text that shows every bit, so that results compare with `==` and print well.
std::vector<std::string> row_texts(const std::vector<Column>& columns);
std::string cell_bits(const Cell& cell);

/// Queries on `sample_columns` that between them take every path of the kernel.
inline const std::vector<std::string> kernel_queries{
    "SELECT count(*), sum(skewed), min(sparse), stddev(skewed), avg(price) FROM t WHERE mixed < 40 OR word = 'w1'",
    "SELECT word, day, count(wide), avg(wide), max(uniform) FROM t WHERE deep IN (0, 2, 4, 6, 8, 10) GROUP BY 1, 2",
    "SELECT odd, sparse, stddev(real) FROM t WHERE label > word OR skewed < price GROUP BY odd, sparse",
    "SELECT uniform, mixed, sum(odd) FROM t GROUP BY uniform, mixed",
    "SELECT month(day), sum(CASE WHEN word LIKE 'w1%' THEN skewed * mixed END) FROM t WHERE uniform % 3 < 2 GROUP BY 1",
    "SELECT skewed FROM t WHERE skewed > 3 AND mixed IS NOT NULL"};

}  // namespace isobit::test
