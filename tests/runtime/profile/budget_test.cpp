// Work that is cut into many launches has the bits of work that is not.

#include <functional>
#include <limits>

#include "isobit/image.hpp"
#include "runtime/gpu/launch_budget.hpp"
#include "runtime/profile/rows.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"
#include "support/samples.hpp"

namespace isobit::test {
namespace {

using Results = std::vector<Array>;

Array values(const Shape& shape, const Device& device, Flavour flavour = Flavour::ordinary) {
  std::int64_t count = 1;
  for (const std::int64_t length : shape) count *= length;
  Random random(count);
  return from_host(terms<float>(random, flavour, count), shape, device);
}

/// Runs `work` on each GPU-style device under the least budget. Each of `kernels` must take `launches` or more, and
/// count what it counts on the CPU, if the CPU has such a row.
void expect_cut(const std::function<Results(const Device&)>& work, const std::vector<std::string>& kernels,
                int launches = 4, const std::string& tuning = "") {
  Results expected;
  const Profile whole = profile_of([&] { eval(expected = work(Device::cpu())); });
  std::vector<std::string> names = device_names();
  std::erase_if(names, [](const std::string& name) { return name.starts_with("cpu"); });
  if (names.empty()) GTEST_SKIP() << "needs a CUDA or OpenCL device";
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    const Device device = open_for_test(name, tuning + "launch_budget=1");
    Results results;
    const Profile cut = profile_of([&] { eval(results = work(device)); });
    for (std::size_t k = 0; k < results.size(); ++k)
      EXPECT_EQ(digest(results[k]), digest(expected[k])) << "result " << k;
    for (const std::string& kernel : kernels) {
      EXPECT_GE(row_of(cut, kernel).calls, launches) << kernel;
      if (kernel.find(':') != std::string::npos || std::ranges::count(whole.rows, kernel, &ProfileRow::name) == 0)
        continue;
      EXPECT_NEAR(row_of(cut, kernel).operations / row_of(whole, kernel).operations, 1, 0.01) << kernel;
    }
  }
}

TEST(CutLaunches, ElementsAndItems) {
  expect_cut(
      [](const Device& device) {
        const Array a = values({30'011}, device);
        return Results{eval(sqrt(a)), argsort(a)};
      },
      {"map(sqrt) float32", "argsort", "argsort: count"});
}

TEST(CutLaunches, Reductions) {
  expect_cut(
      [](const Device& device) { return Results{sum(values({200'003}, device)), max(values({700, 301}, device), 0)}; },
      {"sum float32", "max float32"});
}

TEST(CutLaunches, TheIntegerPath) {
  expect_cut([](const Device& device) { return Results{sum(values({3, 50'001}, device), 1)}; },
             {"sum float32: integer path"}, 20, "integer_path=1,");
}

TEST(CutLaunches, Scans) {
  expect_cut([](const Device& device) { return Results{cumsum(values({150'001}, device, Flavour::cancelling))}; },
             {"cumsum float32", "cumsum float32: totals", "cumsum float32: integer path"});
}

TEST(CutLaunches, Scatters) {
  expect_cut(
      [](const Device& device) {
        const Array index = eval(arange(40'000, DType::u64, device) * 7 % 20'011);
        return Results{scatter_add(values({40'000}, device), index, 20'011)};
      },
      {"scatter_add(astype) float32", "scatter_add(astype) float32: round"});
}

TEST(CutLaunches, TableScans) {
  expect_cut(
      [](const Device& device) {
        const Table table = Table::from_arrays({{"x", (arange(1'100'000, DType::i64, Device::cpu()) % 97).to(device)}});
        return Results{table.column("x")};
      },
      {"decode column"});
}

TEST(CutLaunches, ImageFilters) {
  expect_cut([](const Device& device) { return Results{resize(values({150, 200, 3}, device), 110, 170)}; },
             {"resize rows float32", "resize columns float32"});
}

// One group would otherwise walk the whole inner axis.
TEST(CutLaunches, LongProducts) {
  for (const std::int64_t side : {2, 17}) {
    expect_cut(
        [&](const Device& device) {
          return Results{matmul(values({side, 50'001}, device), values({50'001, side + 1}, device))};
        },
        {"matmul float32"}, 13);
  }
}

// The second matrix is singular. The third's solution overflows in one column alone, which is neither in the first
// piece nor in the last.
Results solve_three(const Device& device, std::int64_t n, std::int64_t columns) {
  std::vector<float> a = values({3, n, n}, Device::cpu()).to_vector<float>();
  std::vector<float> b = values({3, n, columns}, Device::cpu()).to_vector<float>();
  std::fill_n(a.begin() + n * n, n, 0.0F);
  b.at(2 * n * columns + columns / 2) = std::numeric_limits<float>::infinity();
  const WithStatus x = solve_with_status(from_host(a, {3, n, n}, device), from_host(b, {3, n, columns}, device));
  EXPECT_THAT(x.status.to_vector<std::uint8_t>(), testing::ElementsAre(0, 1, 2));
  return {x.value};
}

TEST(CutLaunches, ManyRightHandSides) {
  expect_cut([](const Device& device) { return solve_three(device, 3, 100); }, {"solve 3x3 float32"}, 20);
  expect_cut([](const Device& device) { return solve_three(device, 9, 100); }, {"solve 9x9 float32"}, 10, "group=32,");
}

TEST(CutLaunches, LargeMatrices) {
  // Without a budget, none of these takes more than four launches. A GPU has only two panels for each matrix.
  const std::string name = "solve 33x33 float32";
  expect_cut([](const Device& device) { return solve_three(device, 33, 100); },
             {name + ": load", name + ": triangle", name + ": update", name + ": store"}, 6);
  expect_cut(
      [](const Device& device) {
        const Array a = values({11, 40, 40}, device);
        const Array index = arange(40, DType::i64, device);
        return Results{slogdet(a).logabsdet, cholesky(where(index == reshape(index, {-1, 1}), 999, a))};
      },
      {"slogdet 40x40 float32", "cholesky 40x40 float32"}, 22);
}

gpu::Traits card(bool has_watchdog) {
  gpu::Traits traits;
  traits.info.compute_units = 10;
  traits.has_watchdog = has_watchdog;
  return traits;
}

TEST(LaunchBudget, AppliesUnderAWatchdogAlone) {
  // By the budget's reckoning, 100 ms are 8e8 for each multiprocessor.
  const gpu::Grid wave{.x = 40, .group = 256};
  const gpu::Cut free = gpu::LaunchBudget(card(false), {}).cut(wave, 8e12, 1'000'000);
  EXPECT_EQ(free.groups(), 40);
  EXPECT_EQ(free.groups_per_launch, 40);

  const gpu::LaunchBudget budget(card(true), {});
  EXPECT_EQ(budget.cut(wave, 8e9, 1'000'000).groups(), 40);
  const gpu::Cut widened = budget.cut(wave, 8e12, 1'000'000);
  EXPECT_EQ(widened.groups(), 40'000);
  EXPECT_EQ(widened.groups_per_launch, 40);
  // Long groups that cannot be shortened still fill the device.
  EXPECT_EQ(budget.cut(wave, 8e12, 0).groups_per_launch, 10);
}

}  // namespace
}  // namespace isobit::test
