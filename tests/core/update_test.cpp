// One program in place on many members.

#include <cmath>

#include "core/update_job.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"
#include "support/samples.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Update);

/// Each new value needs the old one of the other list. The third list is only read.
std::vector<Array> exchange(std::span<const Array> old) { return {fma(old[1], 0.3F, old[2]), old[0] * old[1], old[2]}; }

TEST_P(Update, ChangesItsMembersAndNothingBetweenThem) {
  Random random(1);
  constexpr std::int64_t size = 90'000;
  std::vector<std::vector<float>> expected;
  std::vector<Array> lists;
  lists.reserve(3);
  for (int k = 0; k < 3; ++k) {
    lists.push_back(from_host(expected.emplace_back(terms<float>(random, Flavour::ordinary, size)), device()));
  }
  // Aligned or not, empty, of several tiles, and more than one launch takes.
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges{{0, 70'001}, {70'003, 75'000}, {75'000, 75'000}};
  for (std::int64_t k = 0; k < 100; ++k) ranges.emplace_back(75'000 + 101 * k, 75'001 + 102 * k);
  std::vector<std::vector<Array>> members;
  for (const auto& [start, stop] : ranges) {
    members.emplace_back();
    for (const Array& list : lists) members.back().push_back(slice(list, {Slice{start, stop}}));
    for (std::int64_t at = start; at < stop; ++at) {
      expected[1][at] *= std::exchange(expected[0][at], std::fma(expected[1][at], 0.3F, expected[2][at]));
    }
  }
  ASSERT_TRUE(update_in_place(exchange, members));
  for (int k = 0; k < 3; ++k) EXPECT_TRUE(has_bits(lists[k], expected[k])) << k;
}

TEST(UpdateOnTheCpu, ChangesNothingUnlessItIsOneProgram) {
  const Array x = from_host(std::vector{1, 2, 3}, Device::cpu());
  const std::vector<std::vector<Array>> members{{x}};
  EXPECT_FALSE(update_in_place([](std::span<const Array> old) { return std::vector{roll(old[0], 1, 0)}; }, members));
  EXPECT_FALSE(update_in_place([](std::span<const Array> old) { return std::vector{flip(old[0]) + 1}; }, members));
  EXPECT_ERROR(update_in_place([](std::span<const Array> old) { return std::vector{old[0] > 1}; }, members), ValueError,
               "an array of the same type");
  EXPECT_BITS(x, int, 1, 2, 3);
}

}  // namespace
}  // namespace isobit::test
