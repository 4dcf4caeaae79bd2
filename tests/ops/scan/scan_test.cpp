#include <numeric>

#include "support/exact.hpp"
#include "support/samples.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Cumsum);

template <class T>
void append_exact_prefixes(const std::vector<T>& values, std::vector<T>& prefixes) {
  mpq_class total = 0;
  T special = 0;
  for (const T value : values) {
    if (std::isfinite(value)) {
      total += double{value};
    } else {
      special += value;
    }
    prefixes.push_back(std::isnan(special) ? std::numeric_limits<T>::quiet_NaN()
                       : special != 0      ? special
                                           : round_exactly<T>(total));
  }
}

/// One line of each flavour.
template <class T>
struct Lines {
  explicit Lines(std::int64_t length) : shape{all_flavours.size(), length} {
    Random random(length);
    for (const Flavour flavour : all_flavours) {
      const std::vector<T> line = terms<T>(random, flavour, length);
      values.insert(values.end(), line.begin(), line.end());
      append_exact_prefixes(line, prefixes);
    }
  }

  void check_along(const Variant& variant) const {
    EXPECT_TRUE(has_bits(cumsum(from_host(values, shape, variant.device), -1), prefixes))
        << variant.label << ", length " << shape[1];
  }

  void check_across(const Variant& variant) const {
    const Array columns = transpose(from_host(values, shape, Device::cpu()));
    const Array stored = from_host(columns.to_vector<T>(), columns.shape(), variant.device);
    EXPECT_TRUE(has_bits(transpose(cumsum(stored, 0).to(Device::cpu())), prefixes))
        << variant.label << ", across, length " << shape[1];
  }

  Shape shape;
  std::vector<T> values;
  std::vector<T> prefixes;
};

/// Without the devices that take long to build kernels.
std::vector<Variant> quick_variants(DType dtype, const std::vector<std::string>& tunings) {
  std::vector<Variant> all = variants(dtype, tunings);
  std::erase_if(all,
                [](const Variant& variant) { return variant.device.name() != "cpu" && !variant.device.info().is_gpu; });
  return all;
}

template <class T>
void check_every_path() {
  const Lines<T> lines(9001);
  for (const Variant& variant : summation_paths(dtype_of<T>)) lines.check_along(variant);
  for (const Variant& variant : variants(dtype_of<T>)) lines.check_across(variant);
  const std::vector<Variant> tuned = quick_variants(
      dtype_of<T>, {"", "splits=5,integer_path=1", "splits=300,f32_sums=1", "group=64,vector=4,splits=2,threads=3"});
  for (const std::int64_t length : {1, 5, 256, 1025, 12289}) {
    const Lines<T> more(length);
    for (const Variant& variant : tuned) {
      more.check_along(variant);
      more.check_across(variant);
    }
  }
}

/// More tiles than a group has threads, so that it looks back to a sum so far as well as to single tiles.
template <class T>
void check_chained_tiles() {
  const Lines<T> lines(9001);
  for (const Variant& variant : variants(dtype_of<T>, {"join_stages=1,f32_sums=2,group=32,vector=4"})) {
    lines.check_along(variant);
  }
}

TEST(ExactCumsum, OfFloat32InChainedTiles) { check_chained_tiles<float>(); }
TEST(ExactCumsum, OfFloat64InChainedTiles) { check_chained_tiles<double>(); }
TEST(ExactCumsum, OfFloat32) { check_every_path<float>(); }
TEST(ExactCumsum, OfFloat64) { check_every_path<double>(); }

/// The CPU takes many short lines together, so one with hard values would send all of them the long way.
template <class T>
void check_lines_of_one_flavour() {
  Random random(4);
  for (const Flavour flavour : all_flavours) {
    for (const std::int64_t length : {2, 7, 170, 3001}) {
      const Shape shape{3100 / length, length};
      std::vector<T> values;
      std::vector<T> prefixes;
      for (std::int64_t row = 0; row < shape[0]; ++row) {
        std::vector<T> line = terms<T>(random, flavour, length);
        // Too small for the two running sums, so it goes to their slack.
        if (row % 50 == 0) line[row % length] = 0x1.8p-120;
        values.insert(values.end(), line.begin(), line.end());
        append_exact_prefixes(line, prefixes);
      }
      for (const Variant& variant : quick_variants(dtype_of<T>, {"", "splits=3"})) {
        const Array rows = from_host(values, shape, variant.device);
        EXPECT_TRUE(has_bits(cumsum(rows, 1), prefixes)) << variant.label << ", length " << length;
        EXPECT_TRUE(has_bits(transpose(cumsum(copy(transpose(rows)), 0)), prefixes)) << variant.label << ", across";
      }
    }
  }
}

TEST(ExactCumsum, OfFloat32LinesOfOneFlavour) { check_lines_of_one_flavour<float>(); }
TEST(ExactCumsum, OfFloat64LinesOfOneFlavour) { check_lines_of_one_flavour<double>(); }

TEST_P(Cumsum, DoesNotStallOrRoundTwice) {
  const auto of = [](const std::vector<float>& values) { return cumsum(from_host(values, device())); };
  EXPECT_BITS(of({0x1p24F, 1, 1, 1, 1}), float, 16777216, 16777216, 16777218, 16777220, 16777220);
  EXPECT_BITS(of({1, 0x1p-24F, 0x1p-80F}), float, 1, 1, 0x1.000002p0F);
  EXPECT_BITS(of({-0.0F, -0.0F, -1, 1}), float, 0, 0, -1, 0);
  EXPECT_BITS(of({3e38F, 3e38F, -3e38F}), float, 3e38F, INFINITY, 3e38F);
  EXPECT_BITS(of({INFINITY, 10, INFINITY, -INFINITY, 1}), float, INFINITY, INFINITY, INFINITY, NAN, NAN);
}

TEST_P(Cumsum, NeverFallsAndEndsAtTheSum) {
  Random random(15);
  std::vector<float> values = terms<float>(random, Flavour::ordinary, 300007);
  for (float& value : values) value = std::max(0.0F, value);
  const std::vector<float> sums = cumsum(from_host(values, device())).to_vector<float>();
  EXPECT_TRUE(std::ranges::is_sorted(sums));
  for (std::size_t i = 1; i < values.size(); ++i) {
    ASSERT_TRUE(values[i] != 0 || sums[i] == sums[i - 1]) << i;
  }
  EXPECT_EQ(sums.back(), exact_sum<float>(values));
}

TEST_P(Cumsum, WrapsIntegersInSixtyFourBits) {
  const std::vector<std::int64_t> values = edge_values<std::int64_t>(70001);
  std::vector<std::int64_t> expected(values.size());
  std::partial_sum(values.begin(), values.end(), expected.begin(),
                   [](std::uint64_t a, std::uint64_t b) { return static_cast<std::int64_t>(a + b); });
  EXPECT_TRUE(has_bits(cumsum(from_host(values, device())), expected));
  if (compiles_slowly()) return;
  EXPECT_BITS(cumsum(from_host(std::vector<std::uint8_t>{200, 200}, device())), std::uint64_t, 200, 400);
  EXPECT_BITS(cumsum(from_host(std::vector{true, false, true}, device())), std::int64_t, 1, 1, 2);
}

TEST_P(Cumsum, RoundsHalfTypesOnce) {
  // The third sum is a tie in f32, and would then be one in the half type.
  for (const auto& [dtype, top] : {std::pair(DType::f16, 2048.0F), {DType::bf16, 256.0F}}) {
    const Array values = astype(from_host(std::vector{top, 1.0F, 0x1p-24F}, Device::cpu()), dtype).to(device());
    const Array sums = cumsum(values).to(Device::cpu());
    EXPECT_EQ(sums.dtype(), dtype);
    EXPECT_BITS(astype(sums, DType::f32), float, top, top, top + 2);
    if (compiles_slowly()) return;
  }
}

TEST_P(Cumsum, FollowsAnyAxisOfAFusedView) {
  const Shape shape{3, 700, 5};
  const Array base = reshape(eval(arange(3 * 700 * 5, DType::i64, device())), {5, 3, 700});
  const Array view = slice(transpose(base, {1, 2, 0}), {Slice{}, Slice{.step = -1}}) * 3;
  const auto value = [](std::int64_t at) { return 3 * (at % 5 * 2100 + at / 3500 * 700 + 699 - at / 5 % 700); };
  for (const auto& [axis, stride, length] :
       {std::tuple(std::optional<int>(), 1, 10500), {0, 3500, 3}, {1, 5, 700}, {-1, 1, 5}}) {
    std::vector<std::int64_t> expected(10500);
    for (int at = 0; at < 10500; ++at)
      expected[at] = value(at) + (at / stride % length > 0 ? expected[at - stride] : 0);
    const std::uint64_t passes = device().counters().passes;
    const Array sums = cumsum(view, axis);
    EXPECT_EQ(device().counters().passes, passes + 1);
    EXPECT_EQ(sums.shape(), axis ? shape : Shape{10500});
    EXPECT_TRUE(has_bits(sums, expected)) << "stride " << stride;
    if (compiles_slowly() && axis) return;
  }
}

TEST_P(Cumsum, HandlesEmptyArraysAndBadAxes) {
  EXPECT_EQ(cumsum(zeros({2, 0}, DType::i8, device()), 0).shape(), (Shape{2, 0}));
  EXPECT_EQ(cumsum(zeros({2, 0}, DType::i8, device())).dtype(), DType::i64);
  EXPECT_ERROR(cumsum(zeros({2, 3}, DType::f32, device()), 2), IndexError, "cumsum: axis 2");
  if (!compiles_slowly()) {
    EXPECT_BITS(cumsum(full({}, 7, DType::i32, device())), std::int64_t, 7);
  }
}

TEST_P(Cumsum, CountsPastTwoToThe32) {
  if (!device().info().is_gpu || device().info().memory_bytes < 48ULL << 30) GTEST_SKIP() << "needs a large GPU";
  const std::int64_t last = std::int64_t{1} << 32;
  const Array position = arange(last + 1, DType::i64, device());
  const Array sums = cumsum((position == 1) | (position == last));
  EXPECT_TRUE(all(sums == where(position == 0, 0, where(position == last, 2, 1))).item<bool>());
}

}  // namespace
}  // namespace isobit::test
