#pragma once

#include "expression/parser.hpp"

namespace isobit::cli {

/// In `integrate(x * x, x, 0, 1)` the first operand is not a value but a formula in the second. Moves each such operand
/// into an instruction of its own. Throws `ExpressionError`.
Expression gather_formulas(Expression expression);

}  // namespace isobit::cli
