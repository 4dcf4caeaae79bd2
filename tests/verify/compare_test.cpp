#include "support/checks.hpp"

namespace isobit::test {
namespace {

template <class T>
Comparison compared(const std::vector<T>& a, const std::vector<T>& b) {
  return compare_bits(from_host(a, Device::cpu()), from_host(b, Device::cpu()));
}

TEST(CompareBits, CountsStepsBetweenValues) {
  using Limits = std::numeric_limits<float>;
  EXPECT_EQ(compared<float>({1, 1}, {1 + 0x1p-22F, 1 - 0x1p-24F}).max_ulps, 2U);
  EXPECT_EQ(compared<float>({-Limits::denorm_min()}, {Limits::denorm_min()}).max_ulps, 2U);
  EXPECT_EQ(compared<float>({Limits::max()}, {Limits::infinity()}).max_ulps, 1U);
  EXPECT_EQ(compared<Float16>({{0x7c00}}, {{0x7bff}}).max_ulps, 1U);
  EXPECT_EQ(compared<BFloat16>({{0x7f80}}, {{0x7c01}}).max_ulps, 0x37fU);
  EXPECT_EQ(compared<std::int64_t>({INT64_MIN}, {INT64_MAX}).max_ulps, UINT64_MAX);
  EXPECT_EQ(compared<std::uint8_t>({255}, {1}).max_ulps, 254U);
}

TEST(CompareBits, SeesZerosAndNans) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const Comparison found = compared<double>({nan, 0.0, nan, nan}, {nan, -0.0, -nan, 1});
  EXPECT_EQ(found.differing, 3);
  EXPECT_EQ(found.nan_mismatches, 1);
  EXPECT_EQ(found.max_ulps, 0U);
  EXPECT_EQ(found.first.value().b_text, "-0.0");
  EXPECT_EQ(found.first.value().b_bits, 1ULL << 63);
}

TEST(CompareBits, FindsThePositionInALargeArray) {
  const Array a = zeros({3, 1000000}, DType::i8, Device::cpu());
  EXPECT_FALSE(compare_bits(a, a).first);
  EXPECT_EQ(compare_bits(a, put_slice(a, {2, Slice{.start = 500000}}, 1)).first.value().position, (Shape{2, 500000}));
  EXPECT_ERROR(compare_bits(a, transpose(a)), ShapeError, "shapes");
  EXPECT_ERROR(compare_bits(a, a > 0), ValueError, "types");
}

}  // namespace
}  // namespace isobit::test
