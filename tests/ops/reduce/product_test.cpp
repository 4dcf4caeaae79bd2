// The CPU multiplies in vectors, laid out by the shape. Each layout must give the documented tree's bits.

#include "support/samples.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

template <class T>
struct Factor {
  T value = 1;
  T error = 0;
};

/// By neighbouring pairs, with the error moved into the value after every fourth level and at the end.
template <class T>
T product_by_pairs(std::vector<Factor<T>> level) {
  for (int depth = 1; level.size() > 1; ++depth) {
    level.resize(level.size() + level.size() % 2);
    for (std::size_t k = 0; k < level.size() / 2; ++k) {
      const Factor<T> a = level[2 * k];
      const Factor<T> b = level[2 * k + 1];
      const T value = a.value * b.value;
      const T error = std::fma(a.value, b.error, std::fma(b.value, a.error, std::fma(a.value, b.value, -value)));
      const T corrected = depth % 4 == 0 || level.size() == 2 ? value + error : value;
      level[k] = {corrected, error - (corrected - value)};
    }
    level.resize(level.size() / 2);
  }
  return level[0].value;
}

template <class T>
void check_products() {
  Random random(5);
  for (const std::int64_t length : {1, 2, 3, 8, 13, 16, 48, 70, 1100, 4500}) {
    for (const std::int64_t width : {1, 3, 37}) {
      const std::int64_t outer = length > 100 ? 2 : 21;
      std::vector<T> values = terms<T>(random, Flavour::ordinary, outer * length * width);
      for (T& value : values) value = 1 + value / 512;
      std::vector<T> expected;
      for (std::int64_t line = 0; line < outer * width; ++line) {
        std::vector<Factor<T>> factors(length);
        for (std::int64_t k = 0; k < length; ++k)
          factors[k].value = values[(line / width * length + k) * width + line % width];
        expected.push_back(product_by_pairs(factors));
      }
      for (const auto& [label, device] : variants(dtype_of<T>)) {
        EXPECT_TRUE(has_bits(prod(from_host(values, {outer, length, width}, device), 1), expected))
            << label << ", length " << length << ", width " << width;
      }
    }
  }
}

TEST(ProductByPairs, OfFloat32) { check_products<float>(); }
TEST(ProductByPairs, OfFloat64) { check_products<double>(); }

}  // namespace
}  // namespace isobit::test
