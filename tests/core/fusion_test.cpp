// The plan as well as the answer: passes, compilations and memory, read from the device's counters.

#include "core/node.hpp"
#include "runtime/devices/open.hpp"
#include "support/devices.hpp"
#include "support/samples.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Fusion);

std::uint64_t kernels(const Device& device) {
  return device.counters().kernels_compiled + device.counters().kernels_from_disk;
}

template <class Work>
std::uint64_t passes_of(const Device& device, const Work& work) {
  const std::uint64_t before = device.counters().passes;
  work();
  return device.counters().passes - before;
}

Array ordinary(std::size_t count, const Device& device) {
  Random random(count);
  return from_host(terms<float>(random, Flavour::ordinary, count), device);
}

TEST_P(Fusion, AChainAndItsReductionAreOnePass) {
  const Array a = ordinary(1000, device());
  EXPECT_EQ(passes_of(device(), [&] { sum(transpose(reshape(abs(a * a + 2), {10, 100})), 0); }), 1U);
  const Array shared = a * a;
  const Array first = shared + 1;
  const Array second = shared > 1;
  EXPECT_EQ(passes_of(device(), [&] { eval(first, second, first); }), 1U);
  EXPECT_EQ(passes_of(device(), [&] { eval(first); }), 0U);
}

TEST_P(Fusion, NeverChangesABit) {
  const Array x = from_host(edge_values<float>(512), device());
  const Array y = slice(x, {Slice{.step = -1}});
  const auto formula = [&](Array (*step)(const Array&)) {
    const Array ratio = step(step(x * y) / step(x - y));
    return where(step(ratio < x), step(-ratio), step(where(step(y > 0), x, step(ratio + y))));
  };
  const Array fused = formula([](const Array& array) { return array; });
  EXPECT_TRUE(has_bits(fused, formula(eval).to_vector<float>()));
}

TEST_P(Fusion, ValuesAreArgumentsNotSource) {
  eval(ordinary(64, device()) * 3 + 1);
  const std::uint64_t before = kernels(device());
  for (int i = 1; i < 20; ++i) eval(ordinary(64 * static_cast<std::size_t>(i), device()) * (0.1 * i) + i);
  EXPECT_EQ(kernels(device()), before);
}

TEST_P(Fusion, LongLoopsStayBounded) {
  constexpr int steps = 100000;
  const Device queue = device("splits=5");
  std::vector<float> expected{0.1F, 0.2F, 0.3F, 0.4F};
  Array u = from_host(expected, queue);
  const std::uint64_t before = kernels(queue);
  for (int step = 0; step < steps; ++step) {
    u = 3.9 * u * (1 - u);
    for (float& value : expected) value = 3.9F * value * (1 - value);
  }
  EXPECT_TRUE(has_bits(u, expected));
  EXPECT_LE(kernels(queue) - before, 4U);
  EXPECT_LT(queue.counters().peak_bytes_in_use, 1U << 16);
}

TEST_P(Fusion, AStencilIsOnePassAStep) {
  Array u = ordinary(301, device());
  const std::uint64_t passes = passes_of(device(), [&] {
    for (int step = 0; step < 100; ++step) u = (slice(u, {Slice{.start = 2}}) + slice(u, {Slice{.stop = -2}})) / 2;
    eval(u);
  });
  EXPECT_EQ(passes, 100U);
}

TEST_P(Fusion, ManyInputsAreCutToFit) {
  Array total = zeros({4}, DType::i32, device());
  std::vector<Array> partial_sums;
  for (int k = 1; k <= 40; ++k) partial_sums.push_back(total += from_host(std::vector<std::int32_t>(4, k), device()));
  EXPECT_BITS(total, std::int32_t, 820, 820, 820, 820);
  EXPECT_BITS(dot(partial_sums[13], partial_sums[28]), std::int64_t, 4L * 105 * 435);
}

TEST(FusionLimit, HoldsWhenSharedOperandsAreEvaluatedLater) {
  const Array x = from_host(std::vector<std::int32_t>{1, 2}, Device::cpu());
  std::vector<Array> multiples{x};
  Array total = x;
  for (int k = 2; k <= 50; ++k) total += multiples.emplace_back(multiples.back() + x);
  eval(multiples);
  EXPECT_BITS(total, std::int32_t, 1275, 2550);
}

TEST(FusionLimit, ALoopThatReadsSmallArraysDoesNotRepeatItsSteps) {
  const Device cpu = Device::cpu();
  Array u = from_host(std::vector<std::int32_t>{1, 2}, cpu);
  std::int64_t second = 2;
  for (int step = 0; step < 50; ++step) {
    u = (u * 3 + 1) % 1000;
    second = (second * 3 + 1) % 1000;
    EXPECT_BITS(sum(u * 1), std::int64_t, slice(u, {0}).item<std::int32_t>() + second);
    EXPECT_LT(u.node()->footprint.instructions, 24);
  }
}

TEST_P(Fusion, GeneratedArraysAndTheirViewsTakeNoMemory) {
  const std::uint64_t before = device().counters().bytes_in_use;
  const Array huge = transpose(reshape(arange(1L << 40, std::nullopt, device()) * 2, {1 << 20, -1}));
  EXPECT_BITS(slice(huge, {-1, Slice{.start = -2}}), std::int64_t, (1L << 41) - (1L << 21) - 2, (1L << 41) - 2);
  EXPECT_EQ(device().counters().bytes_in_use, before);
}

TEST_P(Fusion, ScratchIsUnderATwentiethOfTheInput) {
  if (!device().info().is_gpu) GTEST_SKIP() << "only a GPU has enough groups to need much";
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const Shape& shape : {Shape{4800, 9600}, {1 << 22, 3}, {1 << 16, 256}, {20, 1 << 20}}) {
      for (const int axis : {0, 1}) {
        const Device queue = open_tuned(GetParam(), {});
        const Array input = eval(ones(shape, dtype, queue));
        const std::uint64_t input_bytes = queue.counters().bytes_in_use;
        const Array result = sum(input, axis);
        EXPECT_LT(queue.counters().peak_bytes_in_use - queue.counters().bytes_in_use, input_bytes / 20);
      }
    }
  }
}

}  // namespace
}  // namespace isobit::test
