#pragma once

#include <functional>

#include "table/value.hpp"

namespace isobit::table {

/// What the positions of an expression's columns stand for.
struct ColumnSource {
  std::function<Value(std::size_t)> value;
  /// The same as the value's `null`, and perhaps cheaper.
  std::function<Term(std::size_t)> null;
};

/// Adds the steps of an expression that has no aggregate. Throws `ValueError` if its types do not fit.
Value bind(const Expression& expression, FormulaBuilder& builder, const ColumnSource& columns);

}  // namespace isobit::table
