#include "support/devices.hpp"
#include "support/exact.hpp"
#include "support/samples.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Matmul);

struct Sizes {
  int items;
  int rows;
  int inner;
  int columns;
};

template <class T>
std::vector<T> chains(const std::vector<T>& a, const std::vector<T>& b, Sizes s) {
  std::vector<T> out;
  for (int row = 0; row < s.items * s.rows; ++row) {
    for (int j = 0; j < s.columns; ++j) {
      T total = 0;
      for (int k = 0; k < s.inner; ++k) {
        total = std::fma(a[row * s.inner + k], b[(row / s.rows * s.inner + k) * s.columns + j], total);
      }
      out.push_back(std::isnan(total) ? std::numeric_limits<T>::quiet_NaN() : total);
    }
  }
  return out;
}

/// The same values, lying column by column.
Array column_major(const Array& matrices) {
  const Array flipped = transpose(matrices.to(Device::cpu()), {0, 2, 1});
  return transpose(from_host(flipped.to_vector<float>(), flipped.shape(), matrices.device()), {0, 2, 1});
}

template <class T>
void check_chains(const Device& device, Sizes s, Flavour flavour = Flavour::ordinary, bool both_layouts = false) {
  SCOPED_TRACE(testing::Message() << s.items << " of " << s.rows << "x" << s.inner << "x" << s.columns);
  Random random(s.rows);
  const std::vector<T> a = terms<T>(random, flavour, s.items * s.rows * s.inner);
  const std::vector<T> b = terms<T>(random, flavour, s.items * s.inner * s.columns);
  const Array left = from_host(a, {s.items, s.rows, s.inner}, device);
  const Array right = from_host(b, {s.items, s.inner, s.columns}, device);
  const std::vector<T> expected = chains(a, b, s);
  EXPECT_TRUE(has_bits(matmul(left, right), expected));
  if (!both_layouts) return;
  EXPECT_TRUE(has_bits(matmul(column_major(left), column_major(right)), expected));
}

TEST_P(Matmul, IsAChainOfFmaInRisingK) {
  for (const Sizes sizes : {Sizes{1, 1, 1, 1}, Sizes{301, 3, 3, 3}, Sizes{2, 1, 700, 45}, Sizes{1, 67, 530, 1},
                            Sizes{5, 17, 5, 19}, Sizes{2, 64, 32, 64}, Sizes{1, 197, 259, 390}}) {
    check_chains<float>(device(), sizes, Flavour::ordinary, sizes.items == 2);
    if (!compiles_slowly() || sizes.items > 2) check_chains<double>(device(), sizes);
  }
}

TEST_P(Matmul, DoesNotDependOnTheTiles) {
  if (on_cpu()) return check_chains<float>(device("threads=3"), {3, 200, 9, 400});
  for (const char* tuning : {"unroll=8", "unroll=4", "unroll=2", "unroll=8,group=64,groups_per_unit=1", "group=32"}) {
    check_chains<float>(device(tuning), {3, 257, 35, 131}, Flavour::ordinary, !compiles_slowly());
    if (compiles_slowly()) return;
    check_chains<double>(device(tuning), {3, 257, 35, 131});
  }
}

TEST_P(Matmul, KeepsNegativeZerosAndGivesTheOneNaN) {
  // Products of tiny values underflow to zeros of either sign, which padding must not disturb.
  for (const Flavour flavour : {Flavour::tiny, Flavour::not_finite}) {
    check_chains<float>(device(), {5, 17, 5, 19}, flavour);
    check_chains<float>(device(), {301, 3, 3, 3}, flavour);
  }
}

TEST_P(Matmul, StaysWithinTheBoundOfItsChain) {
  Random random(1);
  const std::vector<double> a = terms<double>(random, Flavour::ordinary, 100);
  const std::vector<double> b = terms<double>(random, Flavour::ordinary, 100);
  double size = 0;
  for (std::size_t k = 0; k < a.size(); ++k) size += std::abs(a[k] * b[k]);
  EXPECT_NEAR(matmul(from_host(a, device()), from_host(b, device())).item<double>(), exact_sum<double>(a, b),
              100 * 0x1p-53 * size);
}

TEST_P(Matmul, BroadcastsBatchesAndTakesVectors) {
  Random random(2);
  const Array a = from_host(terms<float>(random, Flavour::ordinary, 2 * 3 * 4), {2, 1, 3, 4}, device());
  const Array b = from_host(terms<float>(random, Flavour::ordinary, 5 * 4 * 2), {5, 4, 2}, device());
  const Array all = matmul(a, b).to(Device::cpu());
  ASSERT_EQ(all.shape(), (Shape{2, 5, 3, 2}));
  EXPECT_EQ(digest(slice(all, {1, 3})), digest(matmul(slice(a, {1, 0}), slice(b, {3}))));
  EXPECT_EQ(digest(slice(all, {1, Slice{}, 2})), digest(matmul(slice(a, {1, 0, 2}), b)));
  EXPECT_EQ(digest(slice(all, {Slice{}, Slice{.start = 4}, Slice{}, 1})), digest(matmul(a, slice(b, {4, Slice{}, 1}))));
}

TEST_P(Matmul, HalfTypesRoundOnceAndIntegersWrap) {
  // In f16 itself, 2048 + 1 + 1 would stay 2048.
  const Array halves = astype(from_host(std::vector<float>{2048, 1, 1}, device()), DType::f16);
  const Array total = matmul(halves, ones({3}, DType::f16, device()));
  EXPECT_EQ(total.dtype(), DType::f16);
  EXPECT_BITS(astype(total.to(Device::cpu()), DType::f32), float, 2050);

  const Array small = from_host(std::vector<std::int8_t>(400, -7), {20, 20}, device());
  EXPECT_TRUE(has_bits(matmul(small, small), std::vector<std::int8_t>(400, 980 - 1024)));
  const Array large = from_host(std::vector<std::int64_t>{123456789123, -1}, device());
  EXPECT_BITS(matmul(large, from_host(std::vector<std::int64_t>{1234567, 2}, device())), std::int64_t,
              152415677777214739);
}

TEST(MatmulShapes, BooleansEmptyArraysAndErrors) {
  const auto of = [](const Shape& shape, DType dtype = DType::f32) { return ones(shape, dtype, Device::cpu()); };
  EXPECT_BITS(matmul(of({256}, DType::boolean), of({256}, DType::boolean)), bool, true);
  EXPECT_BITS(matmul(of({2, 0}), of({0, 1})), float, 0, 0);
  EXPECT_EQ(matmul(of({0, 2, 3}), of({3, 4})).shape(), (Shape{0, 2, 4}));
  EXPECT_ERROR(matmul(of({2, 3}), of({4, 5})), ShapeError, "shapes (2, 3) and (4, 5) do not fit: a has 3 columns");
  EXPECT_ERROR(matmul(of({}), of({2})), ShapeError, "use * to multiply by a number");
  EXPECT_ERROR(matmul(of({2, 1, 3}), of({4, 3, 1})), ShapeError, "shapes (2, 1, 3) and (4, 3, 1) have batch axes");
}

}  // namespace
}  // namespace isobit::test
