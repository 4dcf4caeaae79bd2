// The documented order of operations, spelled out on the host. tests/python/test_image.py compares with SciPy.

#include <cmath>
#include <limits>

#include "isobit/image.hpp"
#include "support/checks.hpp"
#include "support/image_kernels.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

using std::int64_t;

constexpr std::array all_borders{BorderMode::reflect, BorderMode::mirror, BorderMode::nearest, BorderMode::wrap,
                                 BorderMode::constant};
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

/// Folds a position inward, one edge at a time. -1 beyond a constant border.
int64_t folded(int64_t position, int64_t length, BorderMode mode) {
  while (position < 0 || position >= length) {
    if (mode == BorderMode::constant) return -1;
    if (mode == BorderMode::nearest || length == 1) return position < 0 ? 0 : length - 1;
    const int64_t repeats_edge = mode == BorderMode::reflect ? 1 : 0;
    if (mode == BorderMode::wrap) {
      position += position < 0 ? length : -length;
    } else {
      position = position < 0 ? -position - repeats_edge : 2 * (length - 1) - position + repeats_edge;
    }
  }
  return position;
}

/// For an image of four axes on the CPU. Gives f32.
Array correlated(const Array& image, const std::vector<float>& weights, int64_t rows, Border border) {
  const std::vector values = astype(image, DType::f32).to_vector<float>();
  const int64_t height = image.shape()[1];
  const int64_t width = image.shape()[2];
  const int64_t channels = image.shape()[3];
  const int64_t columns = std::ssize(weights) / rows;
  std::vector<float> totals(values.size());
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    const int64_t row = at / channels / width;
    for (int64_t k = 0; k < rows * columns; ++k) {
      const int64_t y = folded(row % height + k / columns - rows / 2, height, border.mode);
      const int64_t x = folded(at / channels % width + k % columns - columns / 2, width, border.mode);
      const float value = y < 0 || x < 0 ? static_cast<float>(border.value)
                                         : values[((row / height * height + y) * width + x) * channels + at % channels];
      if (weights[k] != 0) totals[at] = std::fma(weights[k], value, totals[at]);
    }
  }
  return from_host(totals, image.shape(), Device::cpu());
}

std::vector<float> bell(double sigma) {
  const auto radius = std::lround(4 * sigma);
  std::vector<long double> curve;
  long double total = 0;
  for (auto k = -radius; k <= radius; ++k) {
    total += curve.emplace_back(k == 0 ? 1 : std::exp(-0.5L * k * k / sigma / sigma));
  }
  for (long double& value : curve) value /= total;
  return {curve.begin(), curve.end()};
}

Array rounded(const Array& totals, DType dtype) { return dtype == DType::f32 ? totals : astype(round(totals), dtype); }

void expect_same(const Array& found, const Array& expected) {
  ASSERT_EQ(found.shape(), expected.shape());
  ASSERT_EQ(found.dtype(), expected.dtype());
  EXPECT_EQ(compare_bits(found, expected).differing, 0);
}

void check_blur(const Shape& shape, DType dtype, Sigma sigma, Border border, bool on_slow_compilers = true) {
  const Array image = noise_image(shape, dtype, Device::cpu());
  const std::vector vertical = bell(sigma.vertical);
  const Array columns = correlated(image, vertical, std::ssize(vertical), border);
  const Array expected = rounded(correlated(columns, bell(sigma.horizontal), 1, border), dtype);
  for (const auto& [label, device] : variants(dtype, {"", "threads=1,group=64,unroll=5,groups_per_unit=1"})) {
    if (compiles_slowly(device) && (!on_slow_compilers || label.find('=') != std::string::npos)) continue;
    SCOPED_TRACE(testing::Message() << label << ", border " << static_cast<int>(border.mode) << ", "
                                    << testing::PrintToString(shape));
    expect_same(gaussian_blur(image.to(device), sigma, border), expected);
  }
}

TEST(GaussianBlur, FollowsItsOrderAtEveryBorderAndSize) {
  for (const BorderMode mode : all_borders) {
    for (const Shape& shape : {Shape{1, 1, 1, 1}, Shape{3, 2, 5, 1}, Shape{1, 81, 243, 1}, Shape{2, 9, 484, 1}}) {
      check_blur(shape, DType::f32, 2, {mode, 0.25});
    }
    check_blur({2, 37, 90, 3}, DType::u8, 1, {mode, 300});
    check_blur({1, 19, 23, 2}, DType::f32, {9, 30}, {mode, -1});
  }
}

TEST(GaussianBlur, FollowsItsOrderForEveryTypeAndRadius) {
  check_blur({1, 70, 131, 4}, DType::f32, 8, {});
  check_blur({1, 70, 131, 3}, DType::u16, 8, {});
  check_blur({1, 40, 40, 3}, DType::u16, {0, 1.5}, {}, false);
  check_blur({1, 40, 40, 7}, DType::f32, {1.5, 0}, {}, false);
  check_blur({1, 20, 30, 40}, DType::u8, 1, {}, false);
  check_blur({1, 100, 172, 3}, DType::f32, 5, {}, false);
}

TEST(Correlate2d, FollowsItsOrder) {
  std::vector weights = (noise_image({6, 5}, DType::f32, Device::cpu()) - 0.45).to_vector<float>();
  // Rows that are empty, that hold the centre alone, and that start at the centre.
  for (const int k : {5, 6, 7, 8, 9, 10, 11, 13, 14, 15, 16}) weights[k] = 0;
  const Array kernel = from_host(weights, {6, 5}, Device::cpu());
  for (const auto& [shape, dtype] : {std::pair(Shape{2, 21, 47, 3}, DType::u8), {Shape{1, 2, 1, 1}, DType::f32}}) {
    const Array image = noise_image(shape, dtype, Device::cpu());
    for (const BorderMode mode : all_borders) {
      const Array expected = rounded(correlated(image, weights, 6, {mode, 77}), dtype);
      for (const auto& [label, device] : variants(dtype)) {
        SCOPED_TRACE(label);
        expect_same(correlate2d(image.to(device), kernel, {mode, 77}), expected);
      }
    }
  }
}

TEST(Resize, AgreesOnEveryDevice) {
  const Array image = noise_image({2, 23, 77, 3}, DType::u8, Device::cpu());
  for (const auto& [height, width] : {std::pair(1, 1), {23, 200}, {50, 77}, {9, 30}, {60, 9}}) {
    for (const BorderMode mode : all_borders) {
      const ResizeOptions options{.method = ResizeMethod::lanczos, .border = {mode, 99}};
      const Array expected = resize(image, height, width, options);
      for (const auto& [label, device] : variants(DType::u8)) {
        SCOPED_TRACE(label);
        expect_same(resize(image.to(device), height, width, options), expected);
      }
    }
  }
}

IB_SUITE_ON_EVERY_DEVICE(Filters);

TEST_P(Filters, ReadViewsAndFramesOfABatchAlike) {
  const Array batch = noise_image({3, 20, 31, 1}, DType::f32, device());
  const Array frame = slice(batch, {1});
  expect_same(gaussian_blur(frame, 2), slice(gaussian_blur(batch, 2), {1}));
  expect_same(motion_blur(frame, 7, 45), slice(motion_blur(batch, 7, 45), {1}));
  expect_same(resize(frame, 7, 45), slice(resize(batch, 7, 45), {1}));
  const Array turned = transpose(slice(frame, {Ellipsis{}, 0}));
  expect_same(gaussian_blur(turned, 2), gaussian_blur(from_host(turned.to_vector<float>(), {31, 20}, device()), 2));
}

TEST_P(Filters, SpreadNanOnlyWhereItHasWeight) {
  const Array row = from_host(std::vector<float>{1, 2, -nan, 4, 5}, {1, 5}, device());
  const Array kernel = from_host(std::vector<float>{1, 0, 1}, {1, 3}, Device::cpu());
  EXPECT_BITS(correlate2d(row, kernel), float, 3, nan, 6, nan, 9);
  const Array tripled = resize(row, 1, 15, {.method = ResizeMethod::lanczos});
  EXPECT_BITS(slice(tripled, {0, Slice{.start = 1, .step = 3}}), float, 1, 2, nan, 4, 5);
}

TEST_P(Filters, RoundToEvenAndSaturate) {
  const Array row = from_host(std::vector<std::uint8_t>{1, 3, 5, 200}, {1, 4}, device());
  const auto times = [&](double factor) { return convolve2d(row, full({1, 1}, factor, DType::f64, Device::cpu())); };
  EXPECT_BITS(times(0.5), std::uint8_t, 0, 2, 2, 100);
  EXPECT_BITS(times(2), std::uint8_t, 2, 6, 10, 255);
  EXPECT_BITS(times(-1), std::uint8_t, 0, 0, 0, 0);
  EXPECT_BITS(times(nan), std::uint8_t, 0, 0, 0, 0);
}

TEST_P(Filters, BlurInOnePass) {
  const Array image = noise_image({64, 64}, DType::f32, device("threads=2"));
  const std::uint64_t before = image.device().counters().passes;
  gaussian_blur(image, 2);
  EXPECT_EQ(image.device().counters().passes, before + 1);
}

TEST(FilterErrors, NameTheCause) {
  const Device cpu = Device::cpu();
  const Array image = zeros({4, 4}, DType::u8, cpu);
  EXPECT_ERROR(gaussian_blur(zeros({4}, DType::u8, cpu), 1), ShapeError, "shape (4,) is not (height, width)");
  EXPECT_ERROR(gaussian_blur(astype(image, DType::f64), 1), ValueError, "is float64, but must be uint8, uint16 or");
  EXPECT_ERROR(gaussian_blur(image, -1), ValueError, "sigma is -1");
  EXPECT_ERROR(gaussian_blur(image, {1, nan}), ValueError, "sigma is nan");
  EXPECT_ERROR(gaussian_blur(image, 60000), ValueError, "sigma times truncate is 240000");
  EXPECT_ERROR(gaussian_blur(image, 1, {}, -2), ValueError, "truncate is -2");
  EXPECT_ERROR(convolve2d(image, ones({3}, DType::f32, cpu)), ShapeError, "the kernel has shape (3,)");
  EXPECT_ERROR(motion_blur(image, 0.5, 0), ValueError, "length is 0.5");
  EXPECT_ERROR(motion_blur(image, 3, nan), ValueError, "angle is nan");
  EXPECT_ERROR(motion_blur(image, 3, 0, {.block = 0}), ValueError, "block is 0");
  EXPECT_ERROR(motion_blur(image, 3, 0, {.iterations = 0}), ValueError, "iterations is 0");
  EXPECT_ERROR(resize(image, 0, 3), ShapeError, "from 4 by 4 to 0 by 3");
  EXPECT_ERROR(convert_image(image, DType::i32), ValueError, "int32 has no value that stands for white");
  EXPECT_EQ(gaussian_blur(zeros({0, 4, 4, 3}, DType::u8, cpu), 1).shape(), (Shape{0, 4, 4, 3}));
  EXPECT_EQ(resize(zeros({0, 4, 4, 3}, DType::u8, cpu), 2, 5).shape(), (Shape{0, 2, 5, 3}));
}

}  // namespace
}  // namespace isobit::test
