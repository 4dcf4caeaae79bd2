#pragma once

#include "table/samples.hpp"

// Answers a query on host columns with exact fractions, sharing no code with the library.

namespace isobit::test {

using RowTest = std::function<bool(const std::function<Cell(const std::string&)>& cell)>;

struct OracleQuery {
  std::vector<std::string> keys;
  /// A function and a column: {"sum", "x"} or {"count", "*"}.
  std::vector<std::pair<std::string, std::string>> aggregates;
  /// The same condition twice.
  std::string where = {};
  RowTest passes = {};

  [[nodiscard]] std::string sql() const;
  /// As `row_texts` gives them.
  [[nodiscard]] std::vector<std::string> answer(const std::vector<Column>& columns) const;
};

}  // namespace isobit::test
