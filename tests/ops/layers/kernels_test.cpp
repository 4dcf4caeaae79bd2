// Layers that a GPU has kernels for give the bits of the CPU's compositions, which have oracles of their own.

#include "base/shape.hpp"
#include "isobit/layers.hpp"
#include "support/samples.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

Array draws(int seed, const Shape& shape, DType dtype) {
  return eval(astype(normal(Key(seed), shape, DType::f32, {}, Device::cpu()), dtype));
}

/// PoCL takes the kernels of a GPU only if a tiling is named. It has none for half types.
std::vector<Variant> gpus_for(DType dtype) {
  std::vector<Variant> all;
  for (const std::string& name : device_names()) {
    if (open_for_test(name).info().is_gpu) {
      all.push_back({name, open_for_test(name)});
    } else if (name != "cpu" && dtype == DType::f32) {
      all.push_back({name, open_for_test(name, "tiling=1")});
    }
  }
  return all;
}

struct AttentionCase {
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t width;
  std::int64_t sharers = 1;
  bool is_causal = false;
  double dropout = 0;
  std::optional<Array> mask = std::nullopt;
  /// A value so far from the last is infinite, and a key NaN.
  std::int64_t spoiled = 0;
};

void check_attention(const Variant& variant, DType dtype, const AttentionCase& given) {
  const auto heads = [&](int seed, std::int64_t count, std::int64_t rows) {
    return swapaxes(draws(seed, {2, rows, count, given.width}, dtype), 1, 2);
  };
  const auto spoiled = [&](const Array& rows, std::int64_t element, double value) {
    const Array places = reshape(arange(rows.size(), DType::i64, Device::cpu()), rows.shape());
    return given.spoiled == 0 ? rows : where(places == element * given.width, value, rows);
  };
  const std::array inputs{heads(1, 2 * given.sharers, given.queries), heads(2, 2 * given.sharers, given.queries),
                          spoiled(heads(3, 2, given.keys), 2 * given.keys - given.spoiled, std::nan("")),
                          spoiled(heads(4, 2, given.keys), given.keys - given.spoiled, HUGE_VAL)};
  const auto digests = [&](const Device& device) {
    const auto [gradient, q, k, v] = std::apply([&](auto&... all) { return std::array{all.to(device)...}; }, inputs);
    const Attending how{.mask = given.mask ? std::optional(given.mask->to(device)) : std::nullopt,
                        .is_causal = given.is_causal,
                        .dropout = given.dropout,
                        .dropout_key = Key(5)};
    const Attended attended = attention(q, k, v, how);
    const AttentionGradients all = attention_gradients(gradient, q, k, v, attended, how);
    return std::array{digest(attended.output), digest(attended.statistics), digest(all.query), digest(all.key),
                      digest(all.value)};
  };
  EXPECT_EQ(digests(variant.device), digests(Device::cpu()))
      << variant.label << ' ' << dtype_name(dtype) << ' ' << given.queries << " by " << given.keys << " of "
      << given.width;
}

Array seen_from(std::int64_t first, std::int64_t keys) {
  return arange(keys, DType::i64, Device::cpu()) >= reshape(arange(2, DType::i64, Device::cpu()) * first, {2, 1, 1, 1});
}

class LayerKernels : public testing::TestWithParam<DType> {
 protected:
  void SetUp() override {
    gpus_ = gpus_for(GetParam());
    if (gpus_.empty()) GTEST_SKIP() << "needs a GPU";
  }

  std::vector<Variant> gpus_;
};

TEST_P(LayerKernels, OfAttention) {
  const DType dtype = GetParam();
  const std::vector<AttentionCase> cases{
      {.queries = 300, .keys = 300, .width = 16, .is_causal = true, .dropout = 0.25},
      {.queries = 70, .keys = 4133, .width = 8, .sharers = 2, .mask = seen_from(37, 4133)},
      {.queries = 600, .keys = 600, .width = 64, .is_causal = true},
      {.queries = 600, .keys = 600, .width = 64, .is_causal = true, .spoiled = 200},
      {.queries = 197, .keys = 197, .width = 64, .spoiled = 3},
      {.queries = 1, .keys = 77, .width = 64},
      {.queries = 530, .keys = 270, .width = 128, .is_causal = true},
      {.queries = 130, .keys = 521, .width = 80, .sharers = 3, .is_causal = true, .dropout = 0.1},
      {.queries = 4200, .keys = 4200, .width = 16, .is_causal = true},
      {.queries = 150, .keys = 90, .width = 32, .mask = draws(6, {2, 1, 150, 90}, dtype)},
      {.queries = 150, .keys = 150, .width = 32, .is_causal = true, .dropout = 0.5, .mask = seen_from(21, 150)}};
  for (const Variant& variant : gpus_) {
    for (const AttentionCase& given : std::span(cases).first(compiles_slowly(variant.device) ? 1 : cases.size())) {
      check_attention(variant, dtype, given);
    }
  }
}

struct ConvolutionCase {
  Shape pictures;
  Shape weight;
  Sliding sliding;
  std::int64_t groups = 1;
};

TEST_P(LayerKernels, OfConvolutions) {
  const DType dtype = GetParam();
  const std::vector<ConvolutionCase> cases{{{2, 3, 9, 8}, {3, 1, 3, 3}, {.padding = {1}}, 3},
                                           {{13, 48, 41, 43}, {48, 1, 3, 3}, {.padding = {1}}, 48},
                                           {{3, 24, 41, 37}, {24, 1, 5, 5}, {{2}, {2}}, 24},
                                           {{3, 24, 41, 37}, {24, 1, 7, 7}, {.padding = {3}}, 24},
                                           {{3, 3, 61, 67}, {64, 3, 7, 7}, {{2}, {3}}},
                                           {{2, 12, 9, 7, 11}, {20, 6, 3, 2, 3}, {.padding = {1}}, 2},
                                           {{2, 64, 28, 30}, {48, 64, 3, 3}, {.padding = {1}}},
                                           {{9, 128, 9, 7}, {80, 128, 3, 3}, {.padding = {1}}},
                                           {{5, 32, 45, 31}, {64, 32, 3, 5}, {{2, 3}, {0, 4}, {2, 1}}},
                                           {{4, 512, 7, 7}, {512, 512, 3, 3}, {.padding = {1}}},
                                           {{8, 64, 36, 36}, {64, 64, 3, 3}, {{2}, {1}}},
                                           {{3, 80, 1001}, {96, 80, 7}, {.padding = {3}}}};
  for (const Variant& variant : gpus_) {
    for (const auto& [pictures, kernels, sliding, groups] :
         std::span(cases).first(compiles_slowly(variant.device) ? 1 : cases.size())) {
      const auto digests = [&](const Device& device) {
        const Array x = draws(1, pictures, dtype).to(device);
        const Array weight = draws(2, kernels, dtype).to(device);
        const Array y = eval(convolution(x, weight, draws(3, {kernels[0]}, dtype).to(device), sliding, groups));
        return std::array{
            digest(y), digest(transposed_convolution(y, weight, {}, sliding, groups)),
            digest(convolution_weight_gradient(y, x, {kernels.begin() + 2, kernels.end()}, sliding, groups))};
      };
      EXPECT_EQ(digests(variant.device), digests(Device::cpu())) << variant.label << ' ' << shape_text(pictures);
    }
  }
}

TEST_P(LayerKernels, OfMapsThatTranspose) {
  const DType dtype = GetParam();
  for (const Variant& variant : gpus_) {
    for (const Shape& shape : {Shape{7, 130, 20, 15}, {700, 19, 3, 7}}) {
      const auto digest_on = [&](const Device& device) {
        const Array x = draws(1, shape, dtype).to(device);
        const Array scales = draws(2, {shape[1], 1, 1}, dtype).to(device);
        return digest(eval(reshape(moveaxis(x * scales, {1}, {-1}), {-1})));
      };
      EXPECT_EQ(digest_on(variant.device), digest_on(Device::cpu())) << variant.label << ' ' << shape_text(shape);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, LayerKernels, testing::Values(DType::f32, DType::bf16, DType::f16));

}  // namespace
}  // namespace isobit::test
