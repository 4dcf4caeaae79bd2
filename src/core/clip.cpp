#include <vector>

#include "base/shape.hpp"
#include "core/promotion.hpp"
#include "core/rows.hpp"
#include "core/scalar_cast.hpp"
#include "isobit/elementwise.hpp"

namespace isobit {

Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high) {
  // As in NumPy, -1 is a harmless lower bound for unsigned elements, and not a number that their type must hold.
  const auto applies = [&](const std::optional<Operand>& bound, bool is_lower) {
    if (!bound) return false;
    const Scalar* number = bound->scalar();
    return number == nullptr || is_in_range(*number, x.dtype()) || (to_double(*number) < 0) != is_lower;
  };
  const bool has_low = applies(low, true);
  const bool has_high = applies(high, false);
  std::vector<Operand> operands;
  operands.reserve(3);
  operands.emplace_back(x);
  if (has_low) operands.push_back(*low);
  if (has_high) operands.push_back(*high);
  common_device("clip", operands);
  Shape shape;
  for (const Operand& operand : operands) {
    if (operand.array() != nullptr) shape = broadcast_shapes("clip", shape, operand.array()->shape());
  }
  const DType dtype = common_type(operands);

  Array result = x;
  if (has_low) result = maximum(result, as_bound("clip", *low, dtype, x.device()));
  if (has_high) result = minimum(result, as_bound("clip", *high, dtype, x.device()));
  return result;
}

IB_FUNCTIONS(clip, "elementwise") {
  rows.add(clip, "clip(a, /, min=None, max=None, out=None)",
           "`minimum(maximum(a, min), max)`. Either bound may be absent.", "numbers: a, -1, 2.5")
      .method();
}

}  // namespace isobit
