#include "support/kernel_families.hpp"

#include <numeric>

#include "isobit/colour.hpp"
#include "isobit/paths.hpp"
#include "support/samples.hpp"

namespace isobit::test {
namespace {

/// More shapes than one word has marks for, in a picture that ends within its last tiles.
Array draw_shapes(const Device& device, bool shaded) {
  paths::Scene scene(35, 32);
  scene.fill(paths::Path::rect(-5, -5, 50, 50), {0, 0, 1}).begin_group(0.5);
  scene.fill(paths::Path::parse("M-3 1 L40 9 L2 40 L30 2"), {1, 0, 0}, paths::FillRule::evenodd).end_group();
  for (int k = 0; k < 33; ++k) scene.fill(paths::Path::rect(k, k * 7 % 31, 0.5, 1.5), {0, 1, 0, 0.5});
  if (shaded) {
    scene.begin_clip(paths::Path::circle(20, 20, 9));
    scene.fill(paths::Path::rect(3, 3, 40, 20), paths::Gradient::radial({20, 20}, 7, {{0, {1, 0, 0}}, {1, {0, 1, 0}}}));
    scene.end_group();
  }
  return paths::draw(scene, {}, device);
}

}  // namespace

std::vector<Array> run_short_sample(const registry::Sample& sample, const Device& device) {
  std::vector<Array> results = registry::run_sample(sample, device, 19);
  for (const Array& result : results) eval(result);
  return results;
}

std::vector<Array> run_kernel_families(const Device& device, std::int64_t length) {
  Random random(length);
  std::vector<float> narrow;
  std::vector<double> wide;
  for (std::size_t row = 0; row < 6; ++row) {
    std::ranges::copy(terms<float>(random, all_flavours.at(row), length), std::back_inserter(narrow));
    std::ranges::copy(terms<double>(random, all_flavours.at(row), length), std::back_inserter(wide));
  }
  const Array a = from_host(narrow, {6, length}, device);
  const Array b = from_host(wide, {6, length}, device);
  const Array flipped = slice(b, {Slice{.step = -1}, Slice{.start = 1, .step = 2}});
  const Array index = arange(length, DType::i32, device);
  const Array rows = from_host(std::vector<std::int64_t>{5, 0, -1}, device);
  const Array picture = from_host(std::vector<std::uint8_t>(45, 200), {3, 5, 3}, device);
  return {eval(a * a + 1),
          sort(a),
          prod(a, 1),
          prod(b, 0),
          prod(rows),
          put(a, rows, 1, 0),
          roll(flipped, 1, 0),
          yuv_to_rgb(rgb_to_yuv(picture), 5, 3),
          eval(flipped % 3),
          sum(a, 1),
          mean(a, 0),
          sum(b),
          vecdot(b, b),
          mean(flipped),
          argmax(a, 1),
          min(b, 0),
          sum(a > 0),
          mean(astype(a, DType::i64), 1),
          cumsum(a),
          cumsum(transpose(b), 1),
          scatter_add(slice(a, {2}), index % 2 - 1, 2),
          scatter_add(transpose(b), index % 20, 20),
          scatter_add(slice(a, {0}), index, length),
          scatter_add(broadcast_to(transpose(slice(a, {Slice{.stop = 1}})), {length, 64}), index % 5 % 3, 4),
          draw_shapes(device, false),
          draw_shapes(device, true),
          histogram(a, 3, Interval{-1, 1}).counts};
}

std::vector<Array> run_matrix_kernels(const Device& device) {
  Random random(1);
  const auto values = [&](const Shape& shape) {
    const auto count = std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
    return from_host(terms<float>(random, Flavour::ordinary, count), shape, device);
  };
  std::vector<Array> results;
  for (const Shape& shape : {Shape{70, 3, 3}, Shape{9, 9, 9}, Shape{1, 33, 33}}) {
    const Array a = values(shape);
    const WithStatus x = solve_with_status(a, values({shape[0], shape[1], 2}));
    const Array index = arange(shape[1], DType::i64, device);
    const Array definite = where(index == reshape(index, {-1, 1}), 999, a);
    results.insert(results.end(), {x.value, x.status, inv(a), slogdet(a).logabsdet, cholesky(definite)});
  }
  // A product that waits for its reader would get a second try after a failure, and hide it.
  results.push_back(eval(matmul(values({2, 17, 35}), values({35, 19}))));
  results.push_back(eval(matmul(transpose(values({5, 50})), transpose(values({33, 5})))));
  results.push_back(eval(matmul(values({7, 3, 2}), values({2}))));
  const Array halves = astype(values({5, 21}), DType::bf16);
  results.push_back(eval(matmul(halves, transpose(halves))));
  results.push_back(eval(matmul(values({2, 4100}), values({4100})) + 1));
  return results;
}

}  // namespace isobit::test
