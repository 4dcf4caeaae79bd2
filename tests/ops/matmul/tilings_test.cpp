// Each of a GPU's tilings gives the CPU's bits. They are tests of their own, so that shards share the compiling.

#include "products.hpp"

namespace isobit::test {
namespace {

class MatmulTilings : public testing::TestWithParam<std::tuple<std::string, int>> {
 protected:
  static int tiling() { return std::get<1>(GetParam()); }
  static Device device(const std::string& more = "") {
    return open_for_test(std::get<0>(GetParam()), fmt::format("tiling={}{}", tiling(), more));
  }

  /// The bits of `layout` say whether a is transposed, whether b is, and whether sizes, starts and pitches are odd.
  static void check(const Device& tuned, const Arithmetic& arithmetic, Sizes s, int layout) {
    const int odd = layout >> 2 & 1;
    const auto operand = [&](int seed, std::int64_t rows, std::int64_t columns, bool is_transposed) {
      if (is_transposed) std::swap(rows, columns);
      const Array values = normal(Key(seed), {s.items, rows, columns + 2 * odd}, DType::f32, {}, Device::cpu());
      return eval(astype(values, seed == 1 ? arithmetic.a : arithmetic.b));
    };
    const auto size = [&](int even) { return even > 1 ? even + odd : 1; };
    const Array a = operand(1, size(s.rows), size(s.inner), (layout & 1) != 0);
    const Array b = operand(2, size(s.inner), size(s.columns), (layout & 2) != 0);
    const auto product = [&](const Device& queue) {
      const auto view = [&](const Array& stored, bool is_transposed) {
        const Array used = slice(stored.to(queue), {Ellipsis{}, Slice{.start = odd, .stop = stored.shape()[2] - odd}});
        return is_transposed ? transpose(used, {0, 2, 1}) : used;
      };
      return matmul(view(a, (layout & 1) != 0), view(b, (layout & 2) != 0), arithmetic.rule, arithmetic.result);
    };
    EXPECT_TRUE(has_elements(product(tuned), elements_of(product(Device::cpu()))))
        << fmt::format("{} of {}x{}x{}, {} by {} to {}, rule {}, layout {}", s.items, s.rows, s.inner, s.columns,
                       dtype_name(arithmetic.a), dtype_name(arithmetic.b), dtype_name(arithmetic.result),
                       static_cast<int>(arithmetic.rule), layout);
  }

  /// With edges, with more than one piece, and with few rows or columns.
  static constexpr std::array shapes{Sizes{2, 296, 200, 280}, Sizes{1, 136, 2 * 4096 + 72, 264},
                                     Sizes{1, 8, 4096 + 40, 296}, Sizes{1, 296, 4096 + 40, 1}};

  static void check_every_layout(const Arithmetic& arithmetic) {
    for (int layout = 0; layout < 8; ++layout) {
      for (const Sizes& sizes : shapes) check(device(), arithmetic, sizes, layout);
    }
  }
};

class MatmulTilingsOnGpus : public MatmulTilings {
  void SetUp() override {
    if (!device().info().is_gpu) GTEST_SKIP() << "too many kernels to build";
  }
};

auto every_tiling() {
  std::vector<std::string> names = device_names();
  std::erase_if(names, [](const std::string& name) { return name.starts_with("cpu"); });
  return testing::Combine(testing::ValuesIn(names), testing::Range(1, 31));
}

std::string tiling_name(const testing::TestParamInfo<std::tuple<std::string, int>>& info) {
  return fmt::format("{}_{}", test_name({std::get<0>(info.param), 0}), std::get<1>(info.param));
}

INSTANTIATE_TEST_SUITE_P(, MatmulTilings, every_tiling(), tiling_name);
INSTANTIATE_TEST_SUITE_P(, MatmulTilingsOnGpus, every_tiling(), tiling_name);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(MatmulTilings);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(MatmulTilingsOnGpus);

TEST_P(MatmulTilings, InOneLayoutWithLittleScratch) {
  if (!device().info().is_gpu && tiling() > 3) GTEST_SKIP() << "too many kernels to build";
  check(device(",scatter_kib=64"), tiling() % 3 == 0 ? bf16_by_sm90 : singles, {2, 72, 4096 + 24, 136}, tiling() * 3);
}

TEST_P(MatmulTilingsOnGpus, Float32) { check_every_layout(singles); }
TEST_P(MatmulTilingsOnGpus, Bfloat16) { check_every_layout({DType::bf16, DType::bf16, Accumulate::sm90}); }

TEST_P(MatmulTilingsOnGpus, OtherTypes) {
  int layout = tiling();
  for (const Arithmetic& arithmetic :
       {doubles, f16_by_sm80, Arithmetic{DType::f16, DType::f16, Accumulate::sm90, DType::f32}, Arithmetic{DType::bf16},
        Arithmetic{DType::f32, DType::f16}}) {
    for (const Sizes& sizes : shapes) check(device(), arithmetic, sizes, layout);
    layout += 3;
  }
}

TEST_P(MatmulTilingsOnGpus, FewTilesOfSeveralPieces) {
  for (const int pieces : {2, 3, 8, 9}) {
    const DType result = pieces == 3 ? DType::f32 : DType::bf16;
    check(device(), {DType::bf16, DType::bf16, Accumulate::sm90, result}, {1, 136, 4096 * pieces - 72, 200}, pieces);
  }
}

TEST_P(MatmulTilingsOnGpus, RepeatedRowsColumnsAndSteps) {
  const auto products = [](const Device& queue) {
    const Array values = eval(astype(normal(Key(1), {304}, DType::f32, {}, Device::cpu()), DType::bf16)).to(queue);
    const Array column = reshape(values, {-1, 1});
    const Array one = slice(column, {Slice{.stop = 1}});
    return std::vector{matmul(broadcast_to(one, {139, 1}), transpose(column)),
                       matmul(column, broadcast_to(one, {1, 139})),
                       matmul(broadcast_to(values, {139, 304}), broadcast_to(column, {304, 139})),
                       matmul(broadcast_to(column, {304, 70}), broadcast_to(values, {70, 304}))};
  };
  const std::vector<Array> found = products(device());
  const std::vector<Array> expected = products(Device::cpu());
  for (std::size_t k = 0; k < found.size(); ++k) EXPECT_EQ(digest(found[k]), digest(expected[k])) << k;
}

// A fault in the order of instructions may show only when groups compete for a multiprocessor.
TEST_P(MatmulTilingsOnGpus, Float64InManyGroups) {
  for (int layout = 0; layout < 8; ++layout) check(device(), doubles, {1, 1536, 264, 1536}, layout);
}

TEST_P(MatmulTilingsOnGpus, ManyTilesInShortLaunches) {
  for (const Arithmetic& arithmetic : {singles, Arithmetic{DType::bf16, DType::bf16, Accumulate::sm90}}) {
    check(device(), arithmetic, {1, 2600, 72, 2312}, 0);
    check(device(",launch_budget=1"), arithmetic, shapes[1], 0);
  }
}

}  // namespace
}  // namespace isobit::test
