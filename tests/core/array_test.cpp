// Creation, views, promotion and transfers.

#include <cfloat>
#include <numeric>

#include "support/checks.hpp"
#include "support/devices.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Arrays);

Array counting(const Shape& shape, const Device& device = Device::cpu()) {
  std::vector<std::int32_t> values(std::accumulate(shape.begin(), shape.end(), 1L, std::multiplies()));
  std::iota(values.begin(), values.end(), 0);
  return from_host(values, shape, device);
}

TEST_P(Arrays, TransfersKeepEveryBitAcrossChunks) {
  std::vector<std::uint32_t> words(5000003);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = static_cast<std::uint32_t>(i * 2654435761U);
  const Array there = from_bytes(std::as_bytes(std::span(words)), {5000003}, DType::f32, device());
  const Array back = there.to(device("splits=2")).to(Device::cpu()).to(device());
  std::vector<std::uint32_t> found(words.size() - 1);
  slice(back, {Slice{.start = 1}}).to_bytes(std::as_writable_bytes(std::span(found)), DType::f32);
  EXPECT_TRUE(std::ranges::equal(found, std::span(words).subspan(1)));
}

TEST_P(Arrays, BooleansAreNormalised) {
  const std::array bytes{std::byte{0}, std::byte{2}, std::byte{255}};
  EXPECT_BITS(~from_bytes(bytes, {3}, DType::boolean, device()), bool, true, false, false);
}

TEST_P(Arrays, Ranges) {
  EXPECT_BITS(arange(5, -4, -3, std::nullopt, device()), std::int64_t, 5, 2, -1);
  EXPECT_BITS(arange(INT64_MIN, INT64_MAX, INT64_MAX, std::nullopt, device()), std::int64_t, INT64_MIN, -1,
              INT64_MAX - 1);
  EXPECT_BITS(arange(0.1, 0.45, 0.1, std::nullopt, device()), double, 0.1, 0.2, std::fma(2, 0.1, 0.1),
              std::fma(3, 0.1, 0.1));
  EXPECT_BITS(linspace(-DBL_MAX, DBL_MAX, 3, true, DType::f64, device()), double, -DBL_MAX, 0, DBL_MAX);
  EXPECT_BITS(full({2}, 0.1, DType::f32, device()), float, 0.1F, 0.1F);
}

TEST_P(Arrays, ViewsFuseWithBroadcasting) {
  const Array matrix = counting({2, 4}, device());
  const Array flipped = slice(matrix, {Slice{.step = -1}, Slice{.start = 1}});
  EXPECT_BITS(transpose(flipped * 10 + counting({3}, device())), std::int32_t, 50, 10, 61, 21, 72, 32);
  EXPECT_BITS(matrix + reshape(counting({2}, device()), {2, 1}), std::int32_t, 0, 1, 2, 3, 5, 6, 7, 8);
}

TEST(Creation, EdgeCounts) {
  const Device cpu = Device::cpu();
  EXPECT_EQ(arange(3, 3, 1, std::nullopt, cpu).size(), 0);
  EXPECT_EQ(arange(0.0, -1.0, 0.5, std::nullopt, cpu).size(), 0);
  EXPECT_BITS(arange(254, 256, 1, DType::u8, cpu), std::uint8_t, 254, 255);
  EXPECT_BITS(arange(~0UL - 2, ~0UL, 1, std::nullopt, cpu), std::uint64_t, ~0UL - 2, ~0UL - 1);
  EXPECT_BITS(linspace(2, 3, 1, true, DType::f64, cpu), double, 2);
  EXPECT_BITS(linspace(-1, 1, 4, false, DType::i8, cpu), std::int8_t, -1, -1, 0, 0);
  EXPECT_EQ(full({}, true, std::nullopt, cpu).item<bool>(), true);
}

TEST(Views, SlicesFollowPython) {
  const Array row = counting({5});
  EXPECT_BITS(slice(row, {Slice{-2, 100}}), std::int32_t, 3, 4);
  EXPECT_BITS(slice(row, {Slice{100, -100, -2}}), std::int32_t, 4, 2, 0);
  EXPECT_BITS(slice(row, {Slice{3, 0, -1}}), std::int32_t, 3, 2, 1);
  EXPECT_BITS(slice(row, {Slice{.step = INT64_MIN}}), std::int32_t, 4);
  EXPECT_BITS(slice(row, {Slice{INT64_MIN, INT64_MAX, INT64_MAX}}), std::int32_t, 0);
  EXPECT_EQ(slice(row, {Slice{3, 1}}).shape(), Shape{0});
  const Array picked = slice(counting({2, 3, 4}), {-1, NewAxis{}, Ellipsis{}, 2});
  EXPECT_EQ(picked.shape(), (Shape{1, 3}));
  EXPECT_BITS(picked, std::int32_t, 14, 18, 22);
}

TEST(Views, ReshapeKeepsRowMajorOrderOfAnyView) {
  const Array base = counting({4, 6, 4});
  for (const Array& view : {slice(base, {Slice{.step = 2}}), slice(base, {Ellipsis{}, Slice{.step = -2}}),
                            transpose(slice(base, {Slice{}, Slice{.stop = 3}})),
                            broadcast_to(counting({3, 1}), {4, 3, 4}), counting({6, 1}) * counting({8})}) {
    for (const Shape& shape : {Shape{48}, {2, 24}, {2, 2, 12}, {1, 8, 1, 6}, {4, 3, 2, 2}, {3, -1}, {24, 2}}) {
      const Array reshaped = reshape(view, shape);
      EXPECT_TRUE(has_bits(reshaped, view.to_vector<std::int32_t>())) << testing::PrintToString(shape);
    }
  }
}

TEST(Promotion, FollowsNumPy2) {
  const auto of = [](DType dtype) { return ones({1}, dtype, Device::cpu()); };
  EXPECT_EQ((of(DType::u8) + of(DType::i8)).dtype(), DType::i16);
  EXPECT_EQ((of(DType::u32) + of(DType::i16)).dtype(), DType::i64);
  EXPECT_EQ((of(DType::u64) + of(DType::i8)).dtype(), DType::f64);
  EXPECT_EQ((of(DType::i16) + of(DType::f32)).dtype(), DType::f32);
  EXPECT_EQ((of(DType::i32) + of(DType::f32)).dtype(), DType::f64);
  EXPECT_EQ((of(DType::f32) * 0.1).dtype(), DType::f32);
  EXPECT_EQ((of(DType::u8) + 1).dtype(), DType::u8);
  EXPECT_EQ((of(DType::u8) + 1.0F).dtype(), DType::f64);
  EXPECT_EQ((of(DType::boolean) + 1).dtype(), DType::i64);
  EXPECT_EQ((of(DType::u8) / 1000).dtype(), DType::f64);
  EXPECT_EQ(sqrt(of(DType::i16)).dtype(), DType::f32);
  EXPECT_EQ(where(of(DType::f32), 1, 2).dtype(), DType::i64);
}

TEST(Assignment, RebindsOneHandle) {
  Array a = counting({2});
  const Array before = a;
  a += 5;
  EXPECT_BITS(a, std::int32_t, 5, 6);
  EXPECT_BITS(before, std::int32_t, 0, 1);
}

}  // namespace
}  // namespace isobit::test
