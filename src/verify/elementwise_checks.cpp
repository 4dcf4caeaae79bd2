// Every function of `elementwise_functions()` on each of its types, and every cast.

#include <algorithm>

#include "base/dtype_traits.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "verify/checks.hpp"
#include "verify/inputs.hpp"

namespace isobit::checks {
namespace {

bool is_maths(std::string_view name) {
  constexpr std::array names = std::to_array<std::string_view>({
#define IB_OP(...)
#define IB_MATH_OP(name, ...) #name,
#include "ir/ops.def"
  });
  return std::ranges::find(names, name) != names.end();
}

std::vector<Check> function_checks(const Device& device, DType dtype, bool maths) {
  const std::array<Operand, 3> operands{operand(device, dtype, 0), operand(device, dtype, 1),
                                        operand(device, dtype, 2)};
  std::vector<Check> checks;
  for (const auto& [name, arity] : elementwise_functions()) {
    // Of the maths functions, integers have only `pow`, which goes with their arithmetic.
    if ((is_float(dtype) && is_maths(name)) != maths) continue;
    try {
      const Array result = call_elementwise(name, std::span(operands).first(arity));
      // A result of another type is a cast and then that type's function, and both have checks of their own.
      if (result.dtype() == dtype || result.dtype() == DType::boolean) {
        checks.push_back({check_name(name, dtype), result});
      }
    } catch (const ValueError&) {
      continue;  // Not defined on this type.
    }
  }
  if (!maths) {
    checks.push_back({check_name("clip", dtype), clip(*operands[0].array(), operands[1], operands[2])});
  }
  return computed_together(checks);
}

/// What a compiler with contraction on would turn into `fma`. It may spare a product that has a second use, so each
/// product here has only one.
std::vector<Check> fusion_checks(const Device& device, DType dtype) {
  const Array a = operand(device, dtype, 0);
  const Array b = operand(device, dtype, 1);
  const Array c = operand(device, dtype, 2);
  return computed_together(
      {{check_name("multiply_then_add", dtype), a * b + c}, {check_name("multiply_then_subtract", dtype), a - b * c}});
}

std::vector<Check> cast_checks(const Device& device) {
  std::vector<Check> checks;
  for (const DType from : all_dtypes) {
    const Array values = operand(device, from, 0);
    for (const DType to : all_dtypes) {
      if (from == to || (!device.info().has_f64 && (from == DType::f64 || to == DType::f64))) continue;
      checks.push_back({check_name("astype", from) + "_to_" + std::string(dtype_name(to)), astype(values, to)});
    }
  }
  return computed_together(checks);
}

}  // namespace

std::vector<Batch> elementwise_batches() {
  std::vector<Batch> batches;
  for (const bool maths : {false, true}) {
    for (const DType dtype : all_dtypes) {
      if (maths && !is_float(dtype)) continue;
      batches.push_back({maths ? "maths" : "elementwise", dtype == DType::f64,
                         [=](const Device& device) { return function_checks(device, dtype, maths); }});
    }
  }
  for (const DType dtype : {DType::f32, DType::f64}) {
    batches.push_back(
        {"fusion", dtype == DType::f64, [=](const Device& device) { return fusion_checks(device, dtype); }});
  }
  batches.push_back({"casts", false, cast_checks});
  return batches;
}

}  // namespace isobit::checks
