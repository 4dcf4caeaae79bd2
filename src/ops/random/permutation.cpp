#include "core/rows.hpp"
#include "isobit/error.hpp"
#include "isobit/random.hpp"
#include "ops/sort/job.hpp"

namespace isobit {

Array permutation(Key key, std::int64_t count, const Device& device) {
  check_shape("permutation", {count});
  return argsort_of_random(random_bits(key, {count}, DType::u64, device));
}

Array permutation(Key key, const Array& array) {
  if (array.ndim() == 0) throw ShapeError("permutation: the array must have at least one axis, but its shape is ()");
  return gather(array, 0, permutation(key, array.shape()[0], array.device()));
}

IB_FUNCTIONS(permutation, "random") {
  const auto of_either = [](Key key, const Operand& x, const std::optional<Device>& device) {
    const std::optional<std::int64_t> count = registry::count_in("permutation", x);
    if (count) return permutation(key, *count, device ? *device : Device::preferred());
    return permutation(key, x.array()->to(device.value_or(x.array()->device())));
  };
  rows.add(of_either, "random.permutation(key, x, *, device=None)",
           "0 to `x - 1`, or the rows of an array, in random order. It is computed at once.", "int64: key, n");
}

}  // namespace isobit
