// Stages that join give the bits of the same formulas written with plain reductions, which have oracles of their own.

#include "isobit/layers.hpp"
#include "ops/rows/row_stages.hpp"
#include "support/samples.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

/// Rows of every flavour, some of which only the integer path can sum.
template <class T>
Array hard_rows(const Shape& shape) {
  Random random(shape.back());
  std::vector<T> values;
  for (std::size_t row = 0; std::ssize(values) < element_count(shape); ++row) {
    const Flavour flavour = all_flavours.at(row % all_flavours.size());
    std::ranges::copy(terms<T>(random, flavour, shape.back()), std::back_inserter(values));
  }
  return from_host(values, shape, Device::cpu());
}

void check_softmax(const Variant& variant, const Array& scores) {
  const Array x = astype(scores, scores.dtype() == DType::f64 ? DType::f64 : DType::f32);
  const Array weights = exp(where(x == std::numeric_limits<double>::infinity(), 0, x - max(x, -1, true)));
  EXPECT_EQ(digest(softmax(scores.to(variant.device), -1)),
            digest(astype(weights / sum(weights, -1, true), scores.dtype())))
      << variant.label << ' ' << shape_text(x.shape());
}

void check_norm(const Variant& variant, const Array& x, const Array& weight, const Axes& axes) {
  const Array center = mean(x, axes, true);
  const Array scale = 1 / sqrt(var(x, axes, 0, true) + 1e-5);
  const Normalized found = normalize_over(x.to(variant.device), axes, 1e-5, true, weight.to(variant.device));
  SCOPED_TRACE(variant.label + ' ' + shape_text(x.shape()));
  EXPECT_EQ(digest(found.values), digest((x - center) * scale * weight));
  EXPECT_EQ(digest(found.mean.value()), digest(center));
  EXPECT_EQ(digest(found.scale), digest(scale));
}

TEST(Rows, OfAnyLength) {
  for (const Variant& variant : summation_paths(DType::f32)) {
    for (const Shape& shape : {Shape{37, 691}, {3001, 3}, {1100, 768}, {9, 5000}, {11, 40'001}}) {
      const Array x = hard_rows<float>(shape);
      check_softmax(variant, x);
      check_norm(variant, x, slice(x, {0}), -1);
      if (compiles_slowly(variant.device)) break;
    }
  }
}

/// Few bits make ties and exact zeros common, and a lost bit of any term then shows.
TEST(Rows, OfValuesWithFewBits) {
  for (const Variant& variant : variants(DType::f64, {"f32_sums=2"})) {
    for (const std::int64_t length : {4, 64, 1024}) {
      const Array bits = random_bits(Key(length), {600, length}, DType::u32, Device::cpu());
      const Array spread = reshape(arange(600, DType::u32, Device::cpu()) % 60 + 1, {-1, 1});
      const Array x = (astype(bits % 5, DType::f32) - 2) * exp2(-astype((bits >> 8) % spread, DType::f32));
      check_norm(variant, eval(x), ones({length}, DType::f32, Device::cpu()), -1);
    }
  }
}

TEST(Rows, InRegistersAndInOtherTypes) {
  for (const Variant& variant : variants(DType::f64, {"unroll=3,vector=2,threads=3"})) {
    check_softmax(variant, astype(hard_rows<float>({21, 22}), DType::bf16));
    check_softmax(variant, hard_rows<double>({21, 22}));
    if (!compiles_slowly(variant.device))
      check_norm(variant, hard_rows<double>({70, 600}), hard_rows<double>({600}), 1);
  }
}

TEST(Rows, OfSeveralAxesInSeveralBlocks) {
  for (const Variant& variant : variants(DType::f32)) {
    for (const Shape& shape : {Shape{3, 50, 4, 300}, {700, 2, 3, 17}}) {
      check_norm(variant, hard_rows<float>(shape), hard_rows<float>({shape[1], shape[2], 1}), {2, 3});
    }
  }
}

TEST(Rows, AreReadOnce) {
  for (const Variant& variant : variants(DType::f32)) {
    const Array x = hard_rows<float>({37, 691}).to(variant.device);
    const std::uint64_t before = variant.device.counters().passes;
    eval(softmax(x, -1));
    eval(normalize_over(x, -1, 1e-5, true, slice(x, {0})).scale);
    EXPECT_EQ(variant.device.counters().passes - before, 2U) << variant.label;
  }
}

TEST(Rows, AStageMayBeReadEarlyOrLate) {
  for (const Variant& variant : variants(DType::f32)) {
    const Array x = hard_rows<float>({5, 9}).to(variant.device);
    RowStages rows("test", x, 1);
    const Array peak = rows.max(x);
    EXPECT_EQ(digest(eval(peak + 1)), digest(max(x, 1, true) + 1));
    const Array total = rows.sum(x - peak);
    const Array expected = sum(x - max(x, 1, true), 1, true);
    EXPECT_EQ(digest(rows.finish(x * total)), digest(x * expected));
    EXPECT_EQ(digest(total), digest(expected));
  }
}

}  // namespace
}  // namespace isobit::test
