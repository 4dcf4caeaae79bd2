#include <bit>

#include "support/devices.hpp"
#include "support/exact.hpp"
#include "support/samples.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Ranges);

using Indices = std::vector<std::int64_t>;

mpq_class fraction_of(Scalar number) {
  if (number.dtype() == DType::f64) return std::bit_cast<double>(number.bits());
  return number.dtype() == DType::u64 ? mpq_class(number.bits()) : mpq_class(static_cast<long>(number.bits()));
}

mpz_class floor_of(const mpq_class& value) {
  mpz_class whole;
  mpz_fdiv_q(whole.get_mpz_t(), value.get_num_mpz_t(), value.get_den_mpz_t());
  return whole;
}

/// The nearest f16, for a value within its range.
float nearest_half(const mpq_class& value) {
  const int exponent = value == 0 ? 0 : std::max(std::ilogb(value.get_d()), -14);
  const mpq_class unit(std::ldexp(1.0, exponent - 10));
  const mpq_class raised = value / unit + mpq_class(1, 2);
  mpz_class steps = floor_of(raised);
  if (steps == raised && steps % 2 != 0) --steps;
  return std::copysign(static_cast<float>(mpq_class(steps * unit).get_d()), value < 0 ? -1.0F : 1.0F);
}

/// Checks a window of a range, in each type that holds it.
template <class Make>
void expect_true_values(const Make& make, const mpq_class& start, const mpq_class& step, std::int64_t count,
                        std::int64_t first, bool with_integers) {
  const std::int64_t end = std::min(first + 24, count);
  std::vector<double> doubles;
  std::vector<float> floats;
  std::vector<float> halves;
  Indices floors;
  const mpq_class largest = std::max<mpq_class>(abs(start), abs(start + step * count));
  for (std::int64_t i = first; i < end; ++i) {
    const mpq_class value = start + step * i;
    doubles.push_back(round_exactly<double>(value));
    if (largest < 0x1p127) floats.push_back(round_exactly<float>(value));
    if (largest < 60000) halves.push_back(nearest_half(value));
    if (largest < 0x1p63 && with_integers) floors.push_back(floor_of(value).get_si());
  }
  const auto window = [&](DType dtype) { return slice(make(dtype), {Slice{first, end}}); };
  EXPECT_TRUE(has_bits(window(DType::f64), doubles));
  EXPECT_TRUE(floats.empty() || has_bits(window(DType::f32), floats));
  EXPECT_TRUE(halves.empty() || has_bits(astype(window(DType::f16), DType::f32), halves));
  EXPECT_TRUE(floors.empty() || has_bits(window(DType::i64), floors));
}

/// Ends of few bits, and those about a precision apart, put values on and beside ties.
Scalar any_end(Random& random) {
  switch (pick(random, 0, 7)) {
    case 0: return pick(random, -9, 9);
    case 1: return static_cast<std::int64_t>(random()) >> pick(random, 0, 12);
    case 2: return random();
    case 3: return pick(random, -999, 999) / 100.0;
    case 4: return pick(random, -2, 2) + std::ldexp(pick(random, -3, 3), -std::array{11, 24, 52}.at(random() % 3));
    case 5: return sample<double>(random, Flavour::ordinary);
    case 6: return std::ldexp(sample<double>(random, Flavour::ordinary), pick(random, -160, 0));
    default: return sample<double>(random, all_flavours.at(random() % 6));
  }
}

TEST_P(Ranges, LinspaceIsTheTrueValueRoundedOnce) {
  Random random(1);
  for (int round = 0; round < (compiles_slowly() ? 30 : 1500) && !HasFailure(); ++round) {
    const Scalar a = any_end(random);
    const Scalar b = any_end(random);
    const auto steps = static_cast<std::int64_t>(random() % 3 == 0 ? 1UL << pick(random, 0, 59)
                                                                   : 1 + (random() >> pick(random, 5, 63)));
    const mpq_class start = fraction_of(a);
    const mpq_class step = (fraction_of(b) - start) / steps;
    const bool endpoint = round % 2 == 0;
    const std::int64_t count = endpoint ? steps + 1 : steps;
    const mpz_class crossing = step == 0 ? mpz_class(0) : floor_of(-start / step);
    const std::int64_t middle = crossing > 0 && crossing < count ? crossing.get_si() : count / 3;
    SCOPED_TRACE(testing::Message() << start << " to " << fraction_of(b) << " in " << steps);
    for (const std::int64_t first : {std::int64_t{0}, middle - 12, count - 24}) {
      expect_true_values([&](DType dtype) { return linspace(a, b, count, endpoint, dtype, device()); }, start, step,
                         count, std::max<std::int64_t>(first, 0), true);
    }
  }
}

TEST_P(Ranges, ArangeIsTheTrueValueRoundedOnce) {
  if (compiles_slowly()) GTEST_SKIP() << "the kernels are those of linspace";
  Random random(2);
  for (int round = 0; round < 1500 && !HasFailure(); ++round) {
    const Scalar a = any_end(random);
    const double step = fraction_of(any_end(random)).get_d();
    const double stop = fraction_of(a).get_d() + std::ldexp(step, pick(random, 0, 50));
    if (step == 0 || !std::isfinite(stop) || std::abs(step) < std::abs(stop) * 0x1p-55) continue;
    const auto make = [&](DType dtype) { return arange(a, stop, step, dtype, device()); };
    const std::int64_t count = make(DType::f64).size();
    SCOPED_TRACE(testing::Message() << fraction_of(a) << " by " << mpq_class(step) << ", " << count << " times");
    for (const std::int64_t first : {std::int64_t{0}, count - 24}) {
      expect_true_values(make, fraction_of(a), step, count, std::max<std::int64_t>(first, 0), false);
    }
  }
}

TEST(RangeEdges, KeepZerosAndLongIntegers) {
  const Device cpu = Device::cpu();
  EXPECT_BITS(slice(linspace(-1, 1, 11, true, DType::f64, cpu), {5}), double, 0);
  constexpr std::int64_t time = 1700000000123456789;
  EXPECT_BITS(linspace(time, time + 4, 5, true, DType::i64, cpu) - time, std::int64_t, 0, 1, 2, 3, 4);
  EXPECT_BITS(linspace(~0UL, ~0UL - 3, 3, true, DType::u64, cpu), std::uint64_t, ~0UL, ~0UL - 2, ~0UL - 3);
  EXPECT_BITS(linspace(254, 256, 2, false, DType::u8, cpu), std::uint8_t, 254, 255);
  EXPECT_ERROR(linspace(0, 256, 3, true, DType::u8, cpu), ValueError, "256 is out of range for uint8");
  EXPECT_ERROR(linspace(0, -1e19, 3, true, DType::i64, cpu), ValueError, "-1e+19 is out of range for int64");
  EXPECT_ERROR(linspace(0, 1e30, 3, true, DType::u64, cpu), ValueError, "1e+30 is out of range for uint64");
  EXPECT_ERROR(linspace(0, 1e6, 3, true, DType::f16, cpu), ValueError, "1000000 is out of range for float16");
  EXPECT_ERROR(arange(0.5, 300, 1, DType::u8, cpu), ValueError, "299.5 is out of range for uint8");
}

TEST(RangeEdges, AGridOfAnySizeStaysLazy) {
  const Device queue = open_for_test("cpu", "threads=1");
  const Array axis = linspace(0.1, 7.3, 1000000, true, DType::f64, queue);
  const Array grid = slice(reshape(axis, {-1, 1}) * axis, {Slice{.start = 1}});
  EXPECT_BITS(slice(shard(grid, {Device::cpu(), queue}).shards()[0], {0, -1}), double,
              slice(axis, {1}).item<double>() * 7.3);
  EXPECT_LE(queue.counters().bytes_in_use, 16000000);
}

TEST(HistogramEdges, AreTrueValues) {
  const Device cpu = Device::cpu();
  EXPECT_BITS(histogram(from_host(Indices{-1, 0, 0, 0, 1}, cpu), 10).counts, std::int64_t, 1, 0, 0, 0, 0, 3, 0, 0, 0,
              1);
  // Neighbouring doubles are 256 apart here.
  constexpr std::int64_t edge = 1L << 60;
  const Array times = from_host(Indices{edge + 511, edge + 512, edge + 1023, edge + 1024, edge + 1025, edge - 1}, cpu);
  EXPECT_BITS(histogram(times, 2, Interval{0x1p60, 0x1p60 + 1024}).counts, std::int64_t, 1, 3);
  EXPECT_BITS(histogram(-times, 2, Interval{-0x1p60 - 1024, -0x1p60}).counts, std::int64_t, 2, 2);
  EXPECT_BITS(sum(histogram(times, 2).counts), std::int64_t, 6);
  EXPECT_BITS(sum(histogram(from_host(std::vector{~0UL, 1UL}, cpu), 2).counts), std::int64_t, 2);
}

}  // namespace
}  // namespace isobit::test
