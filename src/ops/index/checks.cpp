#include "verify/checks.hpp"
#include "isobit/assignment.hpp"
#include "isobit/joining.hpp"

namespace isobit::checks {
namespace {

/// Each write but the first is in place.
Array assigned(const Device& device, const Array& indices) {
  Array array = operand(device, DType::f16, 0);
  assign(array, {Slice{3, 900, 7}}, 2);
  assign(array, {Slice{1}}, slice(array, {Slice{.stop = -1}}));
  assign(array, {slice(indices, {Slice{.stop = 300}})}, -1);
  return array;
}

Checks rearranging(const Device& device) {
  const Array indices = index_values(device, {input_length}, -input_length, input_length);
  return {{"put/float16", put(operand(device, DType::f16, 0), indices, operand(device, DType::f16, 1))},
          {"assign/float16", assigned(device, indices)},
          {"stack/int8", stack({operand(device, DType::i8, 0), operand(device, DType::i8, 1)}, -1)}};
}

}  // namespace

IB_CHECKS(index) { batches.add("rearranging", rearranging); }

}  // namespace isobit::checks
