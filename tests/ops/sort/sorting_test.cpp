#include <map>
#include <numeric>
#include <tuple>

#include "support/raw_bits.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Sorting);

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();

/// Holds every value of every type exactly.
long double value_of(std::uint64_t bits, DType dtype) {
  if (dtype == DType::bf16) return from_bits<float>(bits << 16);
  if (dtype == DType::f16) {
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<float>(bits & 1023);
    const float size = exponent == 31  ? (fraction == 0 ? inf : nan)
                       : exponent == 0 ? std::ldexp(fraction, -24)
                                       : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 != 0 ? -size : size;
  }
  return visit_dtype(dtype, [&]<class T>(T /*zero*/) -> long double {
    if constexpr (Arithmetic<T>) return static_cast<long double>(from_bits<T>(bits));
    return 0;
  });
}

using HostKey = std::tuple<bool, long double, bool>;

HostKey key_of(std::uint64_t bits, DType dtype) {
  const long double value = value_of(bits, dtype);
  return {std::isnan(value), std::isnan(value) ? 0 : value, std::isnan(value) || !std::signbit(value)};
}

/// Holds `topk` against the sorts, and `partition` against a stable sort on the host by each element's side.
void check_selections(const Array& a, const Bits& values) {
  const Shape& shape = a.shape();
  for (const bool largest : {true, false}) {
    const std::vector<Index> first{Slice{}, Slice{.stop = shape[1] / (largest ? 7 : 100) + 1}};
    const Top top = topk(a, shape[1] / (largest ? 7 : 100) + 1, 1, largest);
    EXPECT_EQ(elements_of(top.values), elements_of(slice(sort(a, 1, largest), first)));
    EXPECT_EQ(elements_of(top.indices), elements_of(slice(argsort(a, 1, largest), first)));
  }
  const std::int64_t rank = shape[1] / 3;
  const Bits pivots = elements_of(slice(sort(a, 1), {Slice{}, rank}));
  Bits expected(values.size());
  for (std::int64_t line = 0; line < shape[0] * shape[2]; ++line) {
    const auto at = [&](std::int64_t k) { return (line / shape[2] * shape[1] + k) * shape[2] + line % shape[2]; };
    const HostKey pivot = key_of(pivots[line], a.dtype());
    std::int64_t next = 0;
    for (const int side : {-1, 0, 1}) {
      for (std::int64_t k = 0; k < shape[1]; ++k) {
        const HostKey key = key_of(values[at(k)], a.dtype());
        if (int{key > pivot} - int{key < pivot} == side) expected[at(next++)] = values[at(k)];
      }
    }
  }
  EXPECT_EQ(elements_of(partition(a, {rank - shape[1]}, 1)), expected);
}

/// Sorts along the middle axis of `shape`, and compares with a host sort by value, then position.
void check_sort_of(const Device& device, DType dtype, const Shape& shape, const Bits& pool, bool selects = false) {
  SCOPED_TRACE(std::string(dtype_name(dtype)) + shape_text(shape));
  Random random(shape[1]);
  Bits values(element_count(shape));
  for (std::uint64_t& value : values) value = pool[random() % pool.size()];

  Bits sorted(values.size());
  Integers positions(values.size());
  for (std::int64_t line = 0; line < shape[0] * shape[2]; ++line) {
    const auto at = [&](std::int64_t k) { return (line / shape[2] * shape[1] + k) * shape[2] + line % shape[2]; };
    std::vector<HostKey> keys;
    keys.reserve(shape[1]);
    for (std::int64_t k = 0; k < shape[1]; ++k) keys.push_back(key_of(values[at(k)], dtype));
    Integers order(shape[1]);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::int64_t k) { return std::pair(keys[k], k); });
    for (std::int64_t k = 0; k < shape[1]; ++k) {
      positions[at(k)] = order[k];
      sorted[at(k)] = values[at(order[k])];
    }
  }
  const Array a = from_elements(values, shape, dtype, device);
  EXPECT_EQ(elements_of(sort(a, 1)), sorted);
  EXPECT_TRUE(has_bits(argsort(a, -2), positions));
  if (selects) check_selections(a, values);
}

/// Draws from a small pool, so that ties are common, with both zeros and with NaNs of either sign.
void check_sort(const Device& device, DType dtype, const Shape& shape, bool selects = false) {
  Bits pool = random_elements(dtype, shape[1] / 2 + 1);
  const std::uint64_t top = std::uint64_t{1} << (8 * item_size(dtype) - 1);
  if (dtype != DType::boolean) pool.insert(pool.end(), {0, top, top - 1, top - 2, top + (top - 1)});
  check_sort_of(device, dtype, shape, pool, selects);
}

TEST_P(Sorting, EveryType) {
  for (const DType dtype : all_dtypes) {
    // These take the same kernels as others but for their constants.
    if (compiles_slowly() && dtype != DType::i8 && dtype != DType::bf16 && dtype != DType::u64) continue;
    check_sort(device(), dtype, {2, 301, 3}, !compiles_slowly());
  }
}

TEST_P(Sorting, LongLinesOfEveryWidth) {
  for (const DType dtype : {DType::i8, DType::f16, DType::f32, DType::i64}) {
    if (compiles_slowly()) return;
    check_sort(device(), dtype, {2, 4097, 3}, true);
    check_sort(device(), dtype, {1, 140'003, 1}, true);
  }
}

TEST_P(Sorting, SelectionsOfShortAndLongLines) {
  for (const std::int64_t length : {1, 40, 100, 5000}) check_sort(device(), DType::f32, {2, length, 2}, true);
  const Array a = from_host(std::vector{3.0F, 1.0F, 2.0F, 0.0F}, device());
  EXPECT_BITS(partition(a, {2}), float, 1, 0, 2, 3);
  EXPECT_BITS(partition(a, {1, 2}), float, 0, 1, 2, 3);
  EXPECT_EQ(topk(a, 0).indices.shape(), Shape{0});
  EXPECT_ERROR(topk(a, 5), ValueError, "k must be from 0 to the axis's 4 elements");
  EXPECT_ERROR(partition(a, {4}), IndexError, "kth is 4");
}

TEST_P(Sorting, TheTopFewOfLongLines) {
  for (const DType dtype : {DType::f32, DType::bf16, DType::i64, DType::boolean}) {
    if (compiles_slowly() && dtype != DType::f32) return;
    // A few elements of any kind among many that tie. For floats those are zeros of either sign, or NaNs.
    const std::uint64_t sign = is_float(dtype) ? std::uint64_t{1} << (8 * item_size(dtype) - 1) : 0;
    for (const std::uint64_t usual : {std::uint64_t{0}, sign, sign - std::min<std::uint64_t>(sign, 1)}) {
      Bits values = random_elements(dtype, 2 * 9001 * 2);
      for (std::size_t k = 0; k < values.size(); ++k) values[k] = k % 1801 == 0 ? values[k] : k % 2999 == 0 ? 0 : usual;
      const Array a = from_elements(values, {2, 9001, 2}, dtype, device());
      for (const bool largest : {true, false}) {
        const Array order = slice(argsort(a.to(Device::cpu()), 1, largest), {Slice{}, Slice{.stop = 9}});
        EXPECT_EQ(elements_of(topk(a, 9, 1, largest).indices), elements_of(order)) << dtype_name(dtype);
      }
    }
  }
  const Array distinct = permutation(Key(2), 300'007, Device::cpu());
  EXPECT_BITS(topk(distinct.to(device()), 3).values, std::int64_t, 300'006, 300'005, 300'004);
}

TEST_P(Sorting, TakesAtMostTwiceItsInputAndSomeCounts) {
  for (const DType dtype : {DType::u8, DType::f16, DType::f32, DType::f64}) {
    if (compiles_slowly()) return;
    const Device own = device("threads=2,groups_per_unit=2");
    const Array a = eval(astype(random_bits(Key(1), {1 << 22}, DType::u32, own) % 251, dtype));
    const std::uint64_t input = byte_count(a.shape(), dtype);
    eval(argsort(a));
    EXPECT_LE(own.counters().peak_bytes_in_use, 3 * input + (8 << 22) + (1 << 20)) << dtype_name(dtype);
  }
}

TEST_P(Sorting, Quantiles) {
  const Array a =
      from_host(std::vector{4.0F, 1.0F, 3.0F, 2.0F, 9.0F, -inf, 1.0F, 2.0F, inf, inf, 1.0F, nan, 0.0F, 0.0F, 0.0F},
                {3, 5}, device());
  EXPECT_BITS(quantile(a, 0.875, 1), float, 6.5, inf, nan);
  EXPECT_BITS(quantile(a, {0, 0.125, 0.25, 0.3125}, 1), float, 1, -inf, nan, 1.5, -inf, nan, 2, 1, nan, 2.25, 1.25,
              nan);
  EXPECT_EQ(quantile(a, {0.5, 1}, 0, true).shape(), (Shape{2, 1, 5}));
  EXPECT_BITS(quantile(zeros({0}, DType::f32, device()), 0.5), float, nan);
  EXPECT_ERROR(quantile(a, 50), ValueError, "q must be from 0 to 1, but is 50");
}

TEST_P(Sorting, EveryShortLengthAndALongOne) {
  for (std::int64_t length = 1; length <= 70; ++length) check_sort(device(), DType::f32, {3, length, 1});
  for (const std::int64_t length : {255, 256, 257, 1024, 1025, 70001}) check_sort(device(), DType::f64, {1, length, 1});
  check_sort(device(), DType::i16, {5000, 9, 1});
}

/// Leading bits tell few of these apart, so the CPU deals them several times, and orders positions in several rounds.
TEST_P(Sorting, ClustersAmongOutliers) {
  for (const DType dtype : {DType::i64, DType::f64, DType::u32}) {
    Bits pool = random_elements(dtype, 900);
    for (std::size_t k = 3; k < pool.size(); ++k)
      pool[k] = pool[k % 2] ^ pool[k] >> (k % 3 == 0 ? 12 : 8 * item_size(dtype) - 6);
    check_sort_of(device(), dtype, {2, 1500, 2}, pool);
  }
  check_sort_of(device(), DType::f32, {1, 700, 1}, {0x3f800000});
}

TEST(SortingOnCpus, LinesThatThreadsShare) {
  const Device device = open_for_test("cpu", "threads=3");
  check_sort(device, DType::f32, {1, 140'001, 1});
  check_sort_of(device, DType::i64, {1, 140'001, 1}, {5, 5, 5, 5, 5, 5, 4, 6, 1ULL << 62, 1ULL << 63});
}

TEST_P(Sorting, MediansAreTheMiddleOfTheSortedLines) {
  if (compiles_slowly()) return;
  for (const Shape& shape : {Shape{3, 257, 2}, {2, 5000, 1}, {1, 300'001, 1}}) {
    const Array values = random_bits(Key(2), shape, DType::u32, device());
    for (const Array& a : {astype(values, DType::i32), values % 3, exp(astype(values, DType::f32) * 0x1p-27)}) {
      const Array middle = slice(sort(a, 1), {Slice{}, Slice{.start = (shape[1] - 1) / 2, .stop = shape[1] / 2 + 1}});
      EXPECT_EQ(elements_of(median(a, 1)), elements_of(mean(middle, 1))) << shape_text(shape);
    }
  }
}

TEST_P(Sorting, MoreItemsThanThreads) { check_sort(device("group=32,groups_per_unit=1"), DType::u8, {1, 40000, 1}); }

TEST_P(Sorting, EdgeValuesViewsAndEmptyArrays) {
  const Array a = from_host(std::vector{-nan, 0.0F, inf, -0.0F, nan, -inf}, {2, 3}, device());
  EXPECT_BITS(sort(a, std::nullopt), float, -inf, -0.0F, 0, inf, -nan, nan);
  EXPECT_BITS(argsort(slice(a, {1})), std::int64_t, 2, 0, 1);
  EXPECT_EQ(sort(zeros({2, 0}, DType::f32, device())).shape(), (Shape{2, 0}));
  EXPECT_EQ(argsort(zeros({0, 2}, DType::f32, device())).dtype(), DType::i64);
  EXPECT_ERROR(sort(a, 2), IndexError, "sort: axis 2");
}

TEST_P(Sorting, Median) {
  constexpr float largest = std::numeric_limits<float>::max();
  constexpr float tiny = 0x1p-149F;
  const std::vector<float> rows{4, 1,       3,    2,   1,    2,   -nan, 3, largest, largest,
                                0, largest, -inf, inf, -inf, inf, tiny, 1, 0,       tiny};
  EXPECT_BITS(median(from_host(rows, {5, 4}, device()), 1), float, 2.5, nan, largest, nan, tiny);
  EXPECT_BITS(median(zeros({2, 0}, DType::f32, device()), 1), float, nan, nan);
  if (compiles_slowly()) return;
  // Through f64, the two would be 2^53 and 2^53 + 2, whose midpoint rounds down.
  EXPECT_BITS(median(from_host(Integers{(1LL << 53) + 1, (1LL << 53) + 2}, device())), double, 0x1p53 + 2);
  const Array cube = from_host(Integers{9, 1, 5, 7, 3, 8, 2, 6, 4, 0, 11, 10}, {3, 2, 2}, device());
  EXPECT_BITS(median(cube, {0, 2}), double, 3.5, 6.5);
  EXPECT_BITS(median(cube, 0), double, 4, 1, 5, 7);
  EXPECT_EQ(median(cube, {0, 2}, true).shape(), (Shape{1, 2, 1}));
}

/// Compares both sides with a count of the elements that precede each value.
void check_search(const Device& device, DType dtype, const Bits& elements, DType values_dtype, const Bits& values) {
  SCOPED_TRACE(std::string(dtype_name(dtype)) + " " + std::string(dtype_name(values_dtype)));
  const auto precedes = [](long double a, long double b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  Bits sorted = elements;
  std::ranges::stable_sort(sorted, precedes, [&](std::uint64_t bits) { return value_of(bits, dtype); });
  Integers left(values.size());
  Integers right(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    for (const std::uint64_t bits : sorted) {
      left[k] += precedes(value_of(bits, dtype), value_of(values[k], values_dtype)) ? 1 : 0;
      right[k] += precedes(value_of(values[k], values_dtype), value_of(bits, dtype)) ? 0 : 1;
    }
  }
  const Array a = from_elements(sorted, {std::ssize(sorted)}, dtype, device);
  const Array v = from_elements(values, {std::ssize(values)}, values_dtype, device);
  EXPECT_TRUE(has_bits(searchsorted(a, v), left));
  EXPECT_TRUE(has_bits(searchsorted(a, v, Side::right), right));
}

/// With ties, the ends of an integer type, both zeros in either order, and NaNs of either sign.
Bits hard_elements(DType dtype, std::int64_t count) {
  Bits elements = random_elements(dtype, count);
  const std::uint64_t top = std::uint64_t{1} << (8 * item_size(dtype) - 1);
  if (dtype != DType::boolean) elements.insert(elements.end(), {0, top, 0, 1, top - 1, top - 2, top + (top - 1)});
  return elements;
}

TEST_P(Sorting, SearchEveryTypeAndShortLength) {
  for (const DType dtype : all_dtypes) {
    check_search(device(), dtype, hard_elements(dtype, 150), dtype, hard_elements(dtype, 300));
  }
  Bits all_bytes(256);
  std::iota(all_bytes.begin(), all_bytes.end(), 0);
  for (std::int64_t length = 0; length <= 34; ++length) {
    check_search(device(), DType::i8, random_elements(DType::i8, length), DType::i8, all_bytes);
  }
}

TEST_P(Sorting, SearchWithAnotherType) {
  for (const auto& [a, v] : {std::pair(DType::u64, DType::i64), {DType::i64, DType::u64}, {DType::f16, DType::f32}}) {
    check_search(device(), a, hard_elements(a, 40), v, hard_elements(v, 40));
  }
}

TEST_P(Sorting, SearchInViewsAndForAnyShape) {
  const Array a = from_host(std::vector{9.0F, -inf, 1.0F, 1.0F, inf, nan}, device());
  const Array v = slice(reshape(a, {3, 2}), {Slice{.start = 1}});
  const Array places = searchsorted(slice(a, {Slice{.start = 1}}), v, Side::right);
  EXPECT_EQ(places.shape(), (Shape{2, 2}));
  EXPECT_BITS(places, std::int64_t, 3, 3, 4, 5);
  EXPECT_EQ(searchsorted(a, zeros({0, 2}, DType::f32, device())).shape(), (Shape{0, 2}));
  EXPECT_ERROR(searchsorted(v, a), ShapeError, "searchsorted: takes a sorted vector, not shape (2, 2)");
}

TEST_P(Sorting, APermutationSortsRandomWords) {
  const Key key(7);
  const Bits words = random_bits(key, {1001}, DType::u64, Device::cpu()).to_vector<std::uint64_t>();
  Integers order(words.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t k) { return std::pair(words[k], k); });
  EXPECT_TRUE(has_bits(permutation(key, 1001, device()), order));

  const Bits rows = random_elements(DType::f16, 2002);
  Bits shuffled;
  for (const std::int64_t row : order) shuffled.insert(shuffled.end(), {rows[2 * row], rows[2 * row + 1]});
  EXPECT_EQ(elements_of(permutation(key, from_elements(rows, {1001, 2}, DType::f16, device()))), shuffled);
  EXPECT_EQ(permutation(key, 0, device()).size(), 0);
  EXPECT_ERROR(permutation(key, -1, device()), ShapeError, "negative");
  EXPECT_ERROR(permutation(key, zeros({}, DType::i8, device())), ShapeError, "at least one axis");
}

TEST_P(Sorting, APermutationOrdersWordsWhoseHighHalvesTie) {
  constexpr std::int64_t count = 400'000;
  const Array words = random_bits(Key(5), {count}, DType::u64, Device::cpu());
  const Array halves = sort(words) >> 32;
  ASSERT_TRUE(any(halves == roll(halves, 1)).item<bool>());
  EXPECT_EQ(digest(permutation(Key(5), count, device())), digest(argsort(words)));
}

TEST(Permutations, AreEquallyLikely) {
  std::map<Integers, int> counts;
  for (const Key key : Key(1).split(4800)) ++counts[permutation(key, 4, Device::cpu()).to_vector<std::int64_t>()];
  ASSERT_EQ(counts.size(), 24U);
  double chi_square = 0;
  for (const auto& [order, count] : counts) chi_square += (count - 200.0) * (count - 200.0) / 200;
  EXPECT_LT(chi_square, 49.7);  // The 99.9th percentile for 23 degrees of freedom.
}

}  // namespace
}  // namespace isobit::test
