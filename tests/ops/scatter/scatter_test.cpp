#include "runtime/devices/open.hpp"
#include "support/exact.hpp"
#include "support/samples.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(ScatterAdd);
IB_SUITE_ON_EVERY_DEVICE(Histograms);

using Indices = std::vector<std::int32_t>;

/// Each bin takes values of one flavour, and half of the indices count from the end.
template <class T>
void check_bins(int bins, std::size_t per_bin) {
  Random random(bins);
  std::vector<T> values;
  std::vector<T> expected;
  Indices index;
  for (int bin = 0; bin < bins; ++bin) {
    const std::vector<T> own = terms<T>(random, all_flavours.at(bin % all_flavours.size()), bin == 8 ? 0 : per_bin);
    expected.push_back(exact_sum<T>(own));
    for (const T value : own) {
      values.push_back(value);
      index.push_back(bin - pick(random, 0, 1) * bins);
      const std::size_t other = random() % values.size();
      std::swap(values.back(), values[other]);
      std::swap(index.back(), index[other]);
    }
  }
  for (const Variant& variant : variants(dtype_of<T>, {"", "scatter_kib=16,splits=3"})) {
    const Array sums = scatter_add(from_host(values, variant.device), from_host(index, variant.device), bins);
    EXPECT_TRUE(has_bits(sums, expected)) << variant.label << ", " << bins << " bins";
  }
}

/// Row k of the result takes k % 6 rows, and row 3 `crowd` more, in shuffled order.
template <class T>
void check_rows(Flavour flavour, std::int64_t width, int size = 14, int crowd = 0) {
  Random random(width);
  Indices index(crowd, 3);
  for (int row = 0; row < std::min(size, 14); ++row)
    index.insert(index.end(), row % 6, row % 2 == 0 ? row : row - size);
  std::ranges::shuffle(index, random);
  std::vector<T> values = terms<T>(random, flavour, index.size() * width);
  for (std::size_t row = 0; row < index.size(); ++row) values[row * width] = -0.0;
  std::vector<T> expected;
  for (std::int64_t bin = 0; bin < size * width; ++bin) {
    std::vector<T> own;
    for (std::size_t row = 0; row < index.size(); ++row) {
      if ((index[row] + size) % size == bin / width) own.push_back(values[row * width + bin % width]);
    }
    expected.push_back(exact_sum<T>(own));
  }
  for (const Variant& variant : variants(dtype_of<T>)) {
    const Array rows = from_host(values, {std::ssize(index), width}, variant.device);
    EXPECT_TRUE(has_bits(scatter_add(rows, from_host(index, variant.device), size), expected)) << variant.label;
    EXPECT_ERROR(scatter_add(rows, from_host(index, variant.device), 11), IndexError, "out of range");
  }
}

TEST(ExactScatterAdd, OfWholeRows) {
  for (const Flavour flavour : all_flavours) {
    check_rows<float>(flavour, 531);
    check_rows<double>(flavour, 17);
  }
}

TEST(ExactScatterAdd, OfRowsInLongListsAndEmptyOnes) {
  for (const Flavour flavour : all_flavours) {
    check_rows<float>(flavour, 20, 101, 150);
    check_rows<double>(flavour, 17, 14, 100);
  }
}

/// A GPU first tries bins of floats, which hold the sums of some flavours and give up on others.
template <class T>
void check_sparse_bins() {
  for (const Flavour flavour : all_flavours) {
    Random random(7);
    const std::vector<T> values = terms<T>(random, flavour, 8000);
    Indices index(values.size());
    std::vector<T> expected(100000);
    for (std::size_t i = 0; i < index.size(); ++i) index[i] = static_cast<std::int32_t>(i / 4 * 50);
    for (std::size_t k = 0; k < 2000; ++k) expected[50 * k] = exact_sum(std::span(values).subspan(4 * k, 4));
    for (const auto& [label, device] : variants(dtype_of<T>, {"join_stages=1,f32_sums=2,scatter_kib=1024"})) {
      EXPECT_TRUE(has_bits(scatter_add(from_host(values, device), from_host(index, device), 100000), expected))
          << label;
    }
  }
}

TEST(ExactScatterAdd, IntoFarMoreBinsThanValues) {
  check_sparse_bins<float>();
  check_sparse_bins<double>();
}

TEST(ExactScatterAdd, OfFloat32) {
  check_bins<float>(14, 6000);
  check_bins<float>(3001, 23);
}

TEST(ExactScatterAdd, OfFloat64) {
  check_bins<double>(14, 6000);
  check_bins<double>(1501, 23);
}

/// On the CPU, bins of floats spill what the few tiny values lose. The others cancel, so that nothing hides a loss.
template <class T>
void check_rare_losses(int bins) {
  Random random(bins);
  std::vector<T> values = terms<T>(random, Flavour::ordinary, 20000);
  Indices index(values.size());
  std::vector<std::vector<T>> by_bin(bins);
  const std::size_t half = values.size() / 2;
  for (std::size_t i = 0; i < half; ++i) {
    index[i] = index[half + i] = pick(random, 0, bins - 1);
    values[half + i] = -values[i];
    if (i % 1000 != 999) continue;
    values[i] = std::ldexp(values[i], -40 * pick(random, 1, 3));
    values[half + i] = i == 999 ? std::numeric_limits<T>::infinity() : std::ldexp(values[i], -30);
  }
  for (std::size_t i = 0; i < values.size(); ++i) by_bin[index[i]].push_back(values[i]);
  std::vector<T> expected;
  expected.reserve(bins);
  for (const std::vector<T>& own : by_bin) expected.push_back(exact_sum<T>(own));
  for (const Variant& variant : variants(dtype_of<T>, {"", "scatter_kib=16,splits=3"})) {
    const Array sums = scatter_add(from_host(values, variant.device), from_host(index, variant.device), bins);
    EXPECT_TRUE(has_bits(sums, expected)) << variant.label << ", " << bins << " bins";
  }
}

TEST(ExactScatterAdd, OfValuesThatRarelyLoseBits) {
  for (const int bins : {14, 3001, 40000}) {
    check_rare_losses<float>(bins);
    check_rare_losses<double>(bins);
  }
}

TEST_P(ScatterAdd, OverflowsOnlyAtTheEnd) {
  if (!device().info().has_f64) GTEST_SKIP() << "needs float64";
  const Array values = from_host(std::vector{1e308, 1e308, -1e308, 1e308, 1e308}, device());
  EXPECT_BITS(scatter_add(values, from_host(Indices{0, 0, 0, 1, 1}, device()), 2), double, 1e308, INFINITY);
}

TEST_P(ScatterAdd, DoesNotStallAndFollowsIeee) {
  const auto total = [](const std::vector<float>& values) {
    return scatter_add(from_host(values, device()), from_host(Indices(values.size(), 0), device()), 1);
  };
  std::vector<float> values{1, 1, 1, 1, 0x1p24F};
  do {
    EXPECT_BITS(total(values), float, 16777220);
  } while (std::ranges::next_permutation(values).found);
  EXPECT_BITS(total({INFINITY, 10}), float, INFINITY);
  EXPECT_BITS(total({INFINITY, INFINITY}), float, INFINITY);
  EXPECT_BITS(total({-INFINITY, 10}), float, -INFINITY);
  EXPECT_BITS(total({INFINITY, -INFINITY}), float, NAN);
  EXPECT_BITS(total({-0.0F, -0.0F}), float, 0);
}

TEST_P(ScatterAdd, LimbsWrapWithoutLoss) {
  // A full significand at the top of a limb, which 256 such values fill in f32, and 2,048 in f64.
  const auto check = [](auto value) {
    using T = decltype(value);
    constexpr int count = 1 << 18;
    Indices index(count);
    std::vector<T> values(count);
    for (int i = 0; i < count; ++i) std::tie(index[i], values[i]) = std::pair(i % 2, i % 2 == 0 ? value : -value);
    // An outlier in front draws a GPU's quick limb away from the other values.
    for (const auto& [size, outlier] : {std::pair(2, T{0}), {5000, T{0}}, {5000, T{0x1p100}}}) {
      index[0] = index[1] = 0;
      std::tie(values[0], values[1]) = std::pair(outlier, -outlier);
      const T total = value * ((count >> 1) - 1);
      std::vector<T> expected{total, -total};
      expected.resize(size);
      const Device queue = device(on_cpu() ? "integer_path=1" : "");
      EXPECT_TRUE(has_bits(scatter_add(from_host(values, queue), from_host(index, queue), size), expected));
    }
  };
  check(std::nextafter(4.0F, 0.0F));
  if (device().info().has_f64) check(std::nextafter(4.0, 0.0));
}

TEST_P(ScatterAdd, IsExactWhereverMostValuesLie) {
  for (const Flavour flavour : all_flavours) {
    Random random(7);
    const std::vector<float> values = terms<float>(random, flavour, 8000);
    Indices index(values.size());
    std::vector<float> expected(2000);
    for (std::size_t i = 0; i < index.size(); ++i) index[i] = static_cast<std::int32_t>(i / 4);
    for (std::size_t bin = 0; bin < 2000; ++bin) expected[bin] = exact_sum(std::span(values).subspan(4 * bin, 4));
    EXPECT_TRUE(has_bits(scatter_add(from_host(values, device()), from_host(index, device()), 2000), expected));
  }
}

TEST_P(ScatterAdd, WrapsIntegersInSixtyFourBits) {
  const std::vector<std::int64_t> values = edge_values<std::int64_t>(70000);
  for (const int size : {3, 20000}) {
    std::vector<std::uint16_t> index(values.size());
    std::vector<std::int64_t> expected(size);
    for (std::size_t i = 0; i < values.size(); ++i) {
      index[i] = static_cast<std::uint16_t>(i * i % size);
      expected[index[i]] = static_cast<std::int64_t>(bits_of(expected[index[i]]) + bits_of(values[i]));
    }
    EXPECT_TRUE(has_bits(scatter_add(from_host(values, device()), from_host(index, device()), size), expected));
  }
}

TEST_P(ScatterAdd, TakesFusedRowsInOnePass) {
  const Array values = transpose(from_host(std::vector<float>{1, 2, 3, 10, 20, 30}, {2, 3}, device())) * 2;
  const Array index = from_host(std::vector<std::int8_t>{-1, 0, 2}, device());
  const std::uint64_t passes = device().counters().passes;
  const Array sums = scatter_add(values, index, 3);
  EXPECT_EQ(device().counters().passes, passes + 1);
  EXPECT_EQ(sums.shape(), (Shape{3, 2}));
  EXPECT_BITS(sums, float, 4, 40, 0, 0, 8, 80);
}

TEST_P(ScatterAdd, RoundsHalfTypesOnce) {
  for (const auto& [dtype, top] : {std::pair(DType::f16, 2048.0F), {DType::bf16, 256.0F}}) {
    const Array values = astype(from_host(std::vector{top, 1.0F, 0x1p-24F}, Device::cpu()), dtype).to(device());
    const Array sums = scatter_add(values, from_host(Indices{0, 0, 0}, device()), 1).to(Device::cpu());
    EXPECT_EQ(sums.dtype(), dtype);
    EXPECT_BITS(astype(sums, DType::f32), float, top + 2);
    if (compiles_slowly()) return;
    const Array rows = broadcast_to(reshape(values, {3, 1}), {3, 20});
    const Array row_sums = scatter_add(rows, from_host(Indices{0, 0, 0}, device()), 1).to(Device::cpu());
    EXPECT_TRUE(has_bits(astype(row_sums, DType::f32), std::vector(20, top + 2)));
  }
}

TEST_P(ScatterAdd, KeepsToItsBudget) {
  const Device own = open_tuned(on_cpu() ? "cpu" : GetParam(), Tuning::parse("scatter_kib=64"));
  constexpr int size = 1 << 16;
  const Array sums = scatter_add(from_host(std::vector<float>{1, 2}, own), from_host(Indices{0, -1}, own), size);
  EXPECT_LE(own.counters().peak_bytes_in_use, size * sizeof(float) + (68 << 10));
  std::vector<float> expected(size);
  expected.front() = 1;
  expected.back() = 2;
  EXPECT_TRUE(has_bits(sums, expected));
}

TEST_P(ScatterAdd, NamesTheFirstIndexOutOfRange) {
  Indices index(100000, 1);
  const Array values = from_host(std::vector<float>(index.size(), 1), device());
  index.back() = -11;
  EXPECT_ERROR(scatter_add(values, from_host(index, device()), 10), IndexError, "index -11 at position 99999 is");
  index[3] = 12;
  index[50000] = std::numeric_limits<std::int32_t>::min();
  EXPECT_ERROR(scatter_add(values, from_host(index, device()), 10), IndexError,
               "scatter_add: index 12 at position 3 is out of range for size 10");
  EXPECT_BITS(scatter_add(values, from_host(Indices(index.size(), -1), device()), 2), float, 0, 100000);
  if (compiles_slowly()) return;

  const Array rows = ones({1, 4}, DType::f32, device());
  const Array first = from_host(Indices{0}, device());
  EXPECT_ERROR(scatter_add(rows, from_host(std::vector{~std::uint64_t{0}}, device()), 10), IndexError,
               "index 18446744073709551615 at position 0");
  EXPECT_ERROR(scatter_add(rows, from_host(std::vector{std::int64_t{1} << 62}, device()), 10), IndexError,
               "position 0");
  EXPECT_ERROR(scatter_add(rows, first, 0), IndexError, "out of range for size 0");
  EXPECT_ERROR(scatter_add(ones({1, 0}, DType::f32, device()), first + 5, 5), IndexError, "index 5");
}

TEST_P(ScatterAdd, ChecksItsArguments) {
  const Array values = ones({3}, DType::f32, device());
  const Array index = zeros({3}, DType::i32, device());
  EXPECT_ERROR(scatter_add(values, values, 2), ValueError, "must be integers, but are float32");
  EXPECT_ERROR(scatter_add(values, reshape(index, {3, 1}), 2), ShapeError, "must be a vector");
  EXPECT_ERROR(scatter_add(ones({4, 2}, DType::f32, device()), index, 2), ShapeError, "need 4 indices, not 3");
  EXPECT_ERROR(scatter_add(values, index, -1), ValueError, "must not be negative");
  if (compiles_slowly()) return;
  EXPECT_BITS(scatter_add(ones({0}, DType::f32, device()), zeros({0}, DType::i32, device()), 2), float, 0, 0);
  EXPECT_BITS(scatter_add(ones({}, DType::u8, device()), index, 2), std::uint64_t, 3, 0);
}

TEST_P(Histograms, PutValuesOnAndBesideEveryEdgeInTheRightBin) {
  const Interval range{-0.3, 1.7};
  const std::vector<float> edges =
      linspace(range.low, range.high, 38, true, DType::f32, Device::cpu()).to_vector<float>();
  std::vector<float> values{NAN, INFINITY, -INFINITY};
  for (const float edge : edges)
    values.insert(values.end(), {std::nextafter(edge, -9.0F), edge, std::nextafter(edge, 9.0F)});
  std::vector<std::int64_t> expected(37, 3);
  expected.back() = 4;
  const Histogram result = histogram(from_host(values, device()), 37, range);
  EXPECT_TRUE(has_bits(result.counts, expected));
  EXPECT_TRUE(has_bits(result.edges, edges));
}

TEST_P(Histograms, SumWeightsExactlyBetweenGivenEdges) {
  const auto vector = [](const std::vector<float>& values) { return from_host(values, device()); };
  const Histogram result = histogram(vector({0, 0.5, -0.0F, 1, INFINITY, -1, NAN}), vector({0, 1, 1, INFINITY}),
                                     vector({1e30F, 1, -1e30F, 2, 3, NAN, 7}));
  EXPECT_BITS(result.counts, float, 1, 0, 5);
}

TEST_P(Histograms, FollowNumPyOnRangesAndTypes) {
  if (compiles_slowly() || !device().info().has_f64) GTEST_SKIP() << "the logic is the same on every device";
  const Histogram spread = histogram(from_host(Indices{1, 2, 2, 5}, {2, 2}, device()), 2);
  EXPECT_BITS(spread.counts, std::int64_t, 3, 1);
  EXPECT_BITS(spread.edges, double, 1, 3, 5);
  EXPECT_BITS(histogram(full({3}, 2, DType::f32, device()), 2).edges, float, 1.5, 2, 2.5);
  const Histogram empty = histogram(zeros({0}, DType::f64, device()), 2);
  EXPECT_BITS(empty.counts, std::int64_t, 0, 0);
  EXPECT_BITS(empty.edges, double, 0, 0.5, 1);
  const Array large = from_host(std::vector{1L << 60, (1L << 60) + 1, (1L << 60) + 2}, device());
  EXPECT_BITS(histogram(large, large).counts, std::int64_t, 1, 2);
  EXPECT_BITS(histogram(astype(large, DType::u64), astype(large, DType::u64)).counts, std::int64_t, 1, 2);
  EXPECT_BITS(histogram(arange(5, DType::f16, device()), 2).counts, std::int64_t, 2, 3);
  EXPECT_ERROR(histogram(full({3}, NAN, DType::f32, device())), ValueError, "is not finite; give a range");
}

TEST_P(Histograms, CheckTheirArguments) {
  const Array values = ones({3}, DType::f32, device());
  EXPECT_ERROR(histogram(values, 0), ValueError, "must be positive");
  EXPECT_ERROR(histogram(values, 2, Interval{1, 0}), ValueError, "ends before it starts");
  EXPECT_ERROR(histogram(values, 2, Interval{0, INFINITY}), ValueError, "is not finite");
  EXPECT_ERROR(histogram(values, 100, Interval{1, 1.000001}), ValueError, "float32 has no 100 bins");
  EXPECT_ERROR(histogram(values, 2, Interval{}, ones({2}, DType::f32, device())), ShapeError,
               "weights have shape (2,)");
  EXPECT_ERROR(histogram(values, ones({1}, DType::f32, device())), ShapeError, "two or more");
  EXPECT_ERROR(histogram(values, from_host(Indices{0, 2, 1}, device())), ValueError, "positions 1 and 2");
}

}  // namespace
}  // namespace isobit::test
