#include "support/kernel_families.hpp"

#include "support/samples.hpp"

namespace isobit::test {

std::vector<Array> run_kernel_families(const Device& device, std::int64_t length) {
  Random random(length);
  std::vector<float> narrow;
  std::vector<double> wide;
  for (std::size_t row = 0; row < 6; ++row) {
    std::ranges::copy(terms<float>(random, all_flavours.at(row), length), std::back_inserter(narrow));
    std::ranges::copy(terms<double>(random, all_flavours.at(row), length), std::back_inserter(wide));
  }
  const Array a = from_host(narrow, {6, length}, device);
  const Array b = from_host(wide, {6, length}, device);
  const Array flipped = slice(b, {Slice{.step = -1}, Slice{.start = 1, .step = 2}});
  const Array index = arange(length, DType::i32, device);
  const Array rows = from_host(std::vector<std::int64_t>{5, 0, -1}, device);
  return {eval(a * a + 1),
          sort(a),
          prod(a, 1),
          prod(b, 0),
          prod(rows),
          put(a, rows, 1, 0),
          roll(flipped, 1, 0),
          eval(flipped % 3),
          sum(a, 1),
          mean(a, 0),
          sum(b),
          vecdot(b, b),
          mean(flipped),
          argmax(a, 1),
          min(b, 0),
          sum(a > 0),
          mean(astype(a, DType::i64), 1),
          cumsum(a),
          cumsum(transpose(b), 1),
          scatter_add(slice(a, {2}), index % 2 - 1, 2),
          scatter_add(transpose(b), index % 20, 20),
          scatter_add(slice(a, {0}), index, length),
          histogram(a, 3, Interval{-1, 1}).counts};
}

}  // namespace isobit::test
