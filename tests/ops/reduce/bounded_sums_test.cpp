// Products and moments whose errors are bounded rather than found, and variances about a pivot. Each array holds rows
// of one kind, since a few hard rows would send all the others down the plain loops with them.

#include "expect_values.hpp"
#include "moments.hpp"
#include "support/exact.hpp"
#include "support/samples.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

enum class RowKind : std::uint8_t { shifted, level, spiked, short_integers, faint, holed };
constexpr std::array row_kinds{RowKind::shifted,        RowKind::level, RowKind::spiked,
                               RowKind::short_integers, RowKind::faint, RowKind::holed};

template <class T>
std::vector<T> row_of(Random& random, RowKind kind, std::int64_t length) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> row = terms<T>(random, Flavour::ordinary, length);
  const T shift = std::ldexp(T{1.7F}, pick(random, 0, Limits::digits));
  const T level = std::ldexp(row[0], pick(random, Limits::min_exponent, Limits::max_exponent - 5));
  const int faintness = Limits::min_exponent / 2 + pick(random, -30, 60);
  for (T& value : row) {
    if (kind == RowKind::shifted) value += shift;
    if (kind == RowKind::level) value = level;
    if (kind == RowKind::spiked) value = random() % 8 == 0 ? std::ldexp(value, pick(random, -40, 10)) : shift;
    if (kind == RowKind::short_integers) value = std::round(std::ldexp(value, Limits::digits / 2 - 2));
    if (kind == RowKind::faint) value = std::ldexp(value, faintness);
  }
  if (kind == RowKind::holed && random() % 3 == 0) {
    row[random() % length] = std::array{Limits::quiet_NaN(), -Limits::infinity(), Limits::max()}.at(random() % 3);
  }
  return row;
}

template <class T>
void check_rows_of_one_kind(const Shape& shape, bool everywhere) {
  Random random(shape[1]);
  for (const RowKind kind : row_kinds) {
    std::vector<T> values;
    std::vector<T> factors;
    std::vector<T> dots;
    std::vector<double> variances;
    std::vector<double> deviations;
    std::vector<double> norms;
    for (std::int64_t k = 0; k < shape[0]; ++k) {
      const std::vector<T> row = row_of<T>(random, kind, shape[1]);
      const std::vector<T> other = row_of<T>(random, kind, shape[1]);
      Moments moments(dtype_of<T>);
      for (const T value : row) moments.add(value);
      variances.push_back(moments.variance(0));
      deviations.push_back(moments.deviation(1));
      norms.push_back(moments.norm());
      dots.push_back(exact_sum<T>(row, other));
      values.insert(values.end(), row.begin(), row.end());
      factors.insert(factors.end(), other.begin(), other.end());
    }
    for (const auto& [label, device] : variants(dtype_of<T>, {"", "splits=3"})) {
      const bool is_cpu = device.name() == "cpu";
      if (!is_cpu && (!everywhere || label.ends_with("splits=3"))) continue;
      SCOPED_TRACE(testing::Message() << label << ", kind " << int(kind) << ", length " << shape[1]);
      const Array x = from_host(values, shape, device);
      EXPECT_TRUE(has_values(var(x, 1), variances));
      if (compiles_slowly(device)) continue;
      for (const Array& placed : {x, transpose(copy(transpose(x)))}) {
        EXPECT_TRUE(has_values(stddev(placed, 1, 1), deviations));
        EXPECT_TRUE(has_values(norm(placed, 1), norms));
        EXPECT_TRUE(has_bits(vecdot(placed, from_host(factors, shape, device)), dots));
      }
    }
  }
}

template <class T>
void check_all_lengths() {
  for (const Shape& shape : {Shape{200, 2}, {70, 7}, {40, 32}, {9, 301}}) check_rows_of_one_kind<T>(shape, false);
  check_rows_of_one_kind<T>({4, 2051}, true);
}

TEST(BoundedSums, OfFloat32) { check_all_lengths<float>(); }
TEST(BoundedSums, OfFloat64) { check_all_lengths<double>(); }

TEST(EarlyEnd, AnyAndAllFindOneElementAnywhere) {
  constexpr std::int64_t length = 70001;
  for (const Variant& cpu : variants(DType::f32)) {
    if (cpu.device.name() != "cpu") continue;
    const std::vector<std::int64_t> places{0, 16384, length - 1, length};
    const Array marks = eval(arange(length, DType::i64, cpu.device) == from_host(places, {4, 1}, cpu.device));
    EXPECT_BITS(astype(any(marks, 1), DType::i32), std::int32_t, 1, 1, 1, 0);
    EXPECT_BITS(astype(all(eval(!marks), 1), DType::i32), std::int32_t, 0, 0, 0, 1);
  }
}

}  // namespace
}  // namespace isobit::test
