#include <gmock/gmock.h>

#include <filesystem>
#include <numeric>
#include <random>
#include <sstream>

#include "ops/reduce/expect_values.hpp"
#include "ops/reduce/moments.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

using Bits = std::vector<std::uint16_t>;

constexpr double inf64 = std::numeric_limits<double>::infinity();

class Half : public testing::TestWithParam<DType> {
 protected:
  const DType dtype = GetParam();
  const int fraction_bits = dtype == DType::f16 ? 10 : 7;
  const int infinity_bits = dtype == DType::f16 ? 0x7c00 : 0x7f80;
  const int lowest_exponent = dtype == DType::f16 ? -24 : -133;

  /// Takes infinity for the value after the largest.
  [[nodiscard]] double magnitude(int bits) const {
    const int scale = std::max((bits >> fraction_bits) - 1, 0);
    return std::ldexp(bits - (scale << fraction_bits), scale + lowest_exponent);
  }

  [[nodiscard]] double decode(std::uint16_t bits) const {
    const int size = bits & 0x7fff;
    const double value = size < infinity_bits ? magnitude(size) : size == infinity_bits ? inf64 : std::nan("");
    return bits == size ? value : -value;
  }

  [[nodiscard]] Array array_of(const Bits& bits, const Device& device) const {
    return from_bytes(std::as_bytes(std::span(bits)), {std::ssize(bits)}, dtype, device);
  }

  [[nodiscard]] Bits bits_of(const Array& array) const {
    Bits bits(array.size());
    array.to_bytes(std::as_writable_bytes(std::span(bits)), dtype);
    return bits;
  }

  static Bits every_pattern() {
    Bits bits(1 << 16);
    std::iota(bits.begin(), bits.end(), 0);
    return bits;
  }

  /// Rounding is monotonic, so it is right everywhere if it is right on both sides of every tie and on the tie itself.
  template <class T>
  [[nodiscard]] std::vector<T> around_every_tie() const {
    using Limits = std::numeric_limits<T>;
    std::vector<T> values{0, Limits::max(), Limits::lowest()};
    if constexpr (Limits::has_infinity) {
      values.insert(values.end(),
                    {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), -Limits::denorm_min()});
    }
    for (int bits = 0; bits < infinity_bits; ++bits) {
      const double tie = (magnitude(bits) + magnitude(bits + 1)) / 2;
      if (tie >= static_cast<double>(Limits::max())) break;
      for (const T x : {static_cast<T>(tie), static_cast<T>(Limits::is_signed ? -tie : magnitude(bits))}) {
        if constexpr (Limits::is_integer) {
          values.insert(values.end(), {x - 1, x, x + 1});
        } else {
          values.insert(values.end(), {std::nextafter(x, T{0}), x, std::nextafter(x, x * Limits::infinity())});
        }
      }
    }
    // One length for all types, so that their casts share a kernel.
    values.resize(200'000);
    return values;
  }

  template <class T>
  [[nodiscard]] std::vector<double> rounded(const std::vector<T>& values) const {
    std::vector<double> results;
    BigFloat exact;
    for (const T value : values) {
      mpfr_set_ld(exact, value, MPFR_RNDN);
      results.push_back(round_to(dtype, exact));
    }
    return results;
  }

  template <class... T>
  void check_casts_from() const {
    const std::vector<Array> inputs{from_host(around_every_tie<T>(), Device::cpu())...};
    const std::vector<std::vector<double>> expected{rounded(around_every_tie<T>())...};
    for (const auto& [label, device] : variants(inputs[0].dtype())) {
      std::vector<Array> results;
      results.reserve(inputs.size());
      for (const Array& input : inputs) results.push_back(astype(input.to(device), dtype));
      eval(results);
      for (std::size_t k = 0; k < inputs.size(); ++k) {
        EXPECT_TRUE(has_values(results[k], expected[k])) << dtype_name(inputs[k].dtype()) << " on " << label;
      }
    }
  }
};

TEST_P(Half, WidensExactlyAndCopiesBits) {
  const Bits bits = every_pattern();
  std::vector<double> values;
  Bits negated;
  for (const std::uint16_t pattern : bits) {
    values.push_back(decode(pattern));
    negated.push_back(static_cast<std::uint16_t>(std::isnan(values.back()) ? infinity_bits | 1 << (fraction_bits - 1)
                                                                           : pattern ^ 0x8000));
  }
  for (const auto& [label, device] : variants(dtype)) {
    const Array x = array_of(bits, device);
    const std::vector results{astype(x, DType::f32), where(x < 0, x, x), -x};
    eval(results);
    EXPECT_TRUE(has_values(results[0], values)) << label;
    EXPECT_TRUE(bits_of(results[1]) == bits) << label;
    EXPECT_TRUE(bits_of(results[2]) == negated) << label;
  }
}

TEST_P(Half, CastsRoundOnce) {
  check_casts_from<float, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>();
  check_casts_from<double>();
}

TEST_P(Half, PlainNumbersRoundOnce) {
  const double above_tie = 1 + std::ldexp(1, -fraction_bits - 1) + 0x1p-40;
  EXPECT_TRUE(has_values(full({}, above_tie, dtype, Device::cpu()), {1 + std::ldexp(1, -fraction_bits)}));
}

TEST_P(Half, ArithmeticRoundsOnce) {
  std::mt19937 engine(9);
  Bits a, b, c;
  std::vector<std::vector<double>> expected(5);
  for (int i = 0; i < 1 << 18; ++i) {
    // Short factors often give products that are ties, which the addend must break however small it is.
    const unsigned mask = i % 2 == 0 ? 0xffff : 0xffffU << (fraction_bits / 2);
    a.push_back(static_cast<std::uint16_t>(engine() & mask));
    b.push_back(static_cast<std::uint16_t>(engine() & mask));
    c.push_back(static_cast<std::uint16_t>(engine()));
    BigFloat x(decode(a.back())), y(decode(b.back())), z(decode(c.back())), exact(0, 600);
    const auto record = [&](int k, int /*inexact*/) { expected[k].push_back(round_to(dtype, exact)); };
    record(0, mpfr_add(exact, x, z, MPFR_RNDN));
    record(1, mpfr_mul(exact, x, z, MPFR_RNDN));
    record(2, mpfr_div(exact, x, z, MPFR_RNDN));
    record(3, mpfr_sqrt(exact, z, MPFR_RNDN));
    record(4, mpfr_fma(exact, x, y, z, MPFR_RNDN));
  }
  for (const auto& [label, device] : variants(dtype)) {
    const Array x = array_of(a, device), y = array_of(b, device), z = array_of(c, device);
    const std::vector results{x + z, x * z, x / z, sqrt(z), fma(x, y, z)};
    eval(results);
    for (std::size_t k = 0; k < results.size(); ++k) {
      EXPECT_EQ(results[k].dtype(), dtype);
      EXPECT_TRUE(has_values(results[k], expected[k])) << "operation " << k << " on " << label;
    }
    const Array through_f32 = astype(fma(astype(x, DType::f32), y, z).to(Device::cpu()), dtype);
    EXPECT_FALSE(has_values(through_f32, expected[4])) << "no case tells one rounding from two";
  }
}

TEST_P(Half, ReductionsRoundOnce) {
  std::mt19937 engine(10);
  Bits bits;
  std::vector<double> sums, means, squares, deviations, norms;
  for (int row = 0; row < 4000; ++row) {
    // Neighbours, whose sum is often a tie, then the smallest values to break it; or anything.
    const auto first = static_cast<std::uint16_t>(engine());
    Moments moments(dtype);
    for (int i = 0; i < 4; ++i) {
      const auto pattern = row % 3 == 0 ? engine() : i < 2 ? first + engine() % 4 : engine() & 0x8001;
      bits.push_back(static_cast<std::uint16_t>(pattern));
      moments.add(decode(bits.back()));
    }
    sums.push_back(moments.sum());
    means.push_back(moments.mean());
    squares.push_back(moments.sum_of_squares());
    deviations.push_back(moments.deviation(1));
    norms.push_back(moments.norm());
  }
  for (const auto& [label, device] : summation_paths(DType::f32)) {
    SCOPED_TRACE(label);
    const Array x = reshape(array_of(bits, device), {-1, 4});
    EXPECT_EQ(sum(x, 1).dtype(), dtype);
    EXPECT_TRUE(has_values(sum(x, 1), sums));
    // The other statistics round by the same code, and kernels take long to compile.
    if (compiles_slowly(device)) continue;
    EXPECT_TRUE(has_values(stddev(x, 1, 1), deviations));
    if (device.name() != "cpu") continue;
    EXPECT_TRUE(has_values(mean(x, 1), means));
    EXPECT_TRUE(has_values(vecdot(x, x), squares));
    EXPECT_TRUE(has_values(norm(x, 1), norms));
  }
}

TEST_P(Half, OrdersAndCastsLikeOtherFloats) {
  const Array x = astype(from_host(std::vector{2.5, -0.0, 0.0, -300.0, std::nan("")}, Device::cpu()), dtype);
  const Array numbers = slice(x, {Slice{.stop = 4}});
  EXPECT_TRUE(has_values(min(numbers), {-300}));
  EXPECT_TRUE(has_values(max(x), {std::nan("")}));
  EXPECT_TRUE(has_values(nanmax(x), {2.5}));
  EXPECT_EQ(max(x).dtype(), dtype);
  EXPECT_EQ(argmin(numbers).item<std::int64_t>(), 3);
  EXPECT_THAT(astype(x, DType::i8).to_vector<std::int8_t>(), testing::ElementsAre(2, 0, 0, -128, 0));
  EXPECT_THAT(astype(x, DType::boolean).to_vector<bool>(), testing::ElementsAre(true, false, false, true, true));
  EXPECT_EQ(digest(exp(x)), digest(astype(exp(astype(x, DType::f32)), dtype)));
}

TEST_P(Half, LargeArraysTakeFromATableWhatSmallOnesCompute) {
  const auto on = [&](const Device& device) { return array_of(every_pattern(), device); };
  const Array computed = eval(tanh(on(Device::cpu())) * 3);
  for (const Variant& variant : variants(DType::f32)) {
    const Shape shape{std::max(variant.device.info().compute_units, 4), 1 << 16};
    const Array large = eval(copy(broadcast_to(on(variant.device), shape)));
    EXPECT_EQ(digest(tanh(large) * 3), digest(broadcast_to(computed, shape))) << variant.label;
  }
}

TEST_P(Half, Promotes) {
  for (const DType small : {DType::boolean, DType::i8, DType::u8}) EXPECT_EQ(promote_types(small, dtype), dtype);
  for (const DType middle : {DType::i16, DType::u16, DType::f32}) EXPECT_EQ(promote_types(dtype, middle), DType::f32);
  for (const DType wide : {DType::i32, DType::u64, DType::f64}) EXPECT_EQ(promote_types(dtype, wide), DType::f64);
  EXPECT_EQ(promote_types(DType::f16, DType::bf16), DType::f32);
  EXPECT_EQ((ones({}, dtype, Device::cpu()) * 0.1).dtype(), dtype);
  EXPECT_EQ(sqrt(ones({}, DType::u8, Device::cpu())).dtype(), DType::f16);
  EXPECT_EQ(exp(ones({}, DType::i16, Device::cpu())).dtype(), DType::f32);
}

TEST_P(Half, PrintedValuesReadBack) {
  const Array x = array_of(every_pattern(), Device::cpu());
  std::string text = to_string(x, {.full = true});
  std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
  std::istringstream words(text);
  std::vector<double> read;
  for (std::string word; words >> word;) read.push_back(std::stod(word));
  EXPECT_TRUE(has_values(x, rounded(read)));
  EXPECT_EQ(to_string(full({}, 0.1, dtype, Device::cpu())), "0.1");
}

INSTANTIATE_TEST_SUITE_P(Types, Half, testing::Values(DType::f16, DType::bf16),
                         [](const auto& type) { return std::string(dtype_name(type.param)); });

TEST(HalfTransfer, UsesTheBitHoldingTypes) {
  EXPECT_EQ((from_host(std::vector{Float16{0x3c00}}, Device::cpu()) * 2).item<Float16>().bits, 0x4000);
  EXPECT_EQ(ones({1}, DType::bf16, Device::cpu()).to_vector<BFloat16>().at(0).bits, 0x3f80);
  EXPECT_THROW(std::ignore = ones({}, DType::bf16, Device::cpu()).item<Float16>(), ValueError);
}

TEST(HalfTransfer, SavingBf16IsRefused) {
  const std::filesystem::path path = testing::TempDir() + "isobit_bfloat16.npy";
  EXPECT_THAT([&] { save(path, ones({2}, DType::bf16, Device::cpu())); },
              testing::ThrowsMessage<IoError>(testing::HasSubstr("cast the array")));
  EXPECT_FALSE(std::filesystem::exists(path));
}

}  // namespace
}  // namespace isobit::test
