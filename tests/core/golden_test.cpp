// Released result bits. A digest here changes only to correct a wrong result.

#include "support/devices.hpp"
#include "support/samples.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Golden);

template <class T>
Array hard_matrix(const Device& device) {
  Random random(2024);
  std::vector<T> values;
  for (std::size_t row = 0; row < 70; ++row) {
    const std::vector<T> part = terms<T>(random, all_flavours.at(row % all_flavours.size()), 100);
    values.insert(values.end(), part.begin(), part.end());
  }
  return from_host(values, {70, 100}, device);
}

template <class T>
std::vector<std::string> digests(const Device& device) {
  const Array a = hard_matrix<T>(device);
  const Array b = slice(a, {Slice{}, Slice{.step = -1}});
  // Neighbouring a * b - c and a * b + c are what a vectoriser may fuse against orders.
  const Array chain = where(a < b, a * b - a, a * b + b) / sqrt(abs(a)) + floor_divide(a, b) * (a % b);
  return {digest(chain), digest(mean(a * 0.1, 1)), digest(vecdot(a, b))};
}

TEST_P(Golden, Digests) {
  EXPECT_THAT(digests<float>(device()),
              testing::ElementsAre("c14315ac20dd70190bffafb0ba185bb2", "faf35c5d4b5fdf935aa2c57f69399dda",
                                   "9dc27f069a1f1772918d7e087f3c6cb3"));
  EXPECT_THAT(digests<double>(device()),
              testing::ElementsAre("68f0853db77269d5bb81364d02ef91dc", "91a7a62362d5c7acc0538bd93df7913a",
                                   "e10d95752e32ca45d0a81003f18e726c"));
}

}  // namespace
}  // namespace isobit::test
