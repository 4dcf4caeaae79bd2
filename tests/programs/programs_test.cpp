#include <fmt/format.h>

#include <set>

#include "agreement.hpp"
#include "base/dtype_traits.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace isobit::programs {
namespace {

using testing::HasSubstr;

IB_SUITE_ON_EVERY_DEVICE(RandomPrograms);

TEST_P(RandomPrograms, GiveTheBitsOfOneCpuThread) {
  if (!device().info().has_f64) GTEST_SKIP() << "the programs use float64";
  const std::uint64_t count = on_cpu() ? 800 : compiles_slowly() ? 6 : 30;
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    const Program program = random_program(seed);
    const Outcomes expected = reference_outcomes(program);
    for (const Mode mode : all_modes) {
      if (compiles_slowly() && mode != all_modes.at(seed % all_modes.size())) continue;
      const std::string report = check(seed, program, expected, {GetParam(), mode});
      ASSERT_TRUE(report.empty()) << report;
    }
  }
}

TEST_P(RandomPrograms, VarianceFitsTheLargestGroup) {
  if (compiles_slowly() || !device().info().has_f64) GTEST_SKIP() << "too slow here, or no float64";
  // The variance of 0 to n - 1 is (n^2 - 1) / 12.
  EXPECT_BITS(var(arange(1001, DType::f64, device("group=1024,lanes=32,splits=2"))), double, 83500);
}

TEST_P(RandomPrograms, ManyShortSumsUnderForcedSplits) {
  if (!on_cpu()) GTEST_SKIP() << "is about the thread pool";
  const Array pairs = reshape(arange(2'000'000, DType::f32, device("threads=4,splits=33,integer_path=1")), {-1, 2});
  std::vector<float> sums(1'000'000);
  for (std::size_t k = 0; k < sums.size(); ++k) sums[k] = static_cast<float>(4 * k + 1);
  EXPECT_TRUE(test::has_bits(sum(pairs, 1), sums));
}

/// Whether a wrong element would be likely to show: an array of one repeated value, such as NaN, hides most faults.
bool is_varied(const Outcome& outcome) {
  const auto size = static_cast<std::ptrdiff_t>(item_size(outcome.dtype));
  return !std::equal(outcome.bytes.begin() + size, outcome.bytes.end(), outcome.bytes.begin());
}

TEST(Generator, ReachesEveryFunctionTypeAndSize) {
  std::set<std::string> seen;
  int several = 0;
  int varied = 0;
  for (std::uint64_t seed = 0; seed < 800; ++seed) {
    const Program program = random_program(seed);
    for (const Step& step : program.steps) seen.insert(step.text.substr(0, step.text.find('(')));
    const Outcome last = reference_outcomes(program).back().value_or(Outcome{.error = "not reached"});
    if (!last.error.empty()) {
      seen.insert(last.error.substr(0, last.error.find(':')));
      continue;
    }
    const std::size_t count = last.bytes.size() / item_size(last.dtype);
    seen.emplace(dtype_name(last.dtype));
    seen.insert(count == 0 ? "empty" : count > 200000 ? "large" : "small");
    several += int{count > 1};
    varied += int{count > 1 && is_varied(last)};
  }
  std::vector<std::string> wanted{"empty", "large",  "ValueError", "IndexError",  "astype",    "slice",  "transpose",
                                  "sum",   "argmax", "cumsum",     "scatter_add", "histogram", "normal", "integers"};
  for (const ElementwiseFunction& function : elementwise_functions()) wanted.emplace_back(function.name);
  for (const DType dtype : all_dtypes) wanted.emplace_back(dtype_name(dtype));
  for (const std::string& name : wanted) EXPECT_TRUE(seen.contains(name)) << name;
  EXPECT_FALSE(seen.contains("not reached"));
  EXPECT_GT(varied, several * 2 / 3);
}

TEST(Generator, GivesTheSameProgramForTheSameSeed) {
  const auto text_of = [](std::uint64_t seed) {
    std::string text = random_tuning(seed);
    for (const Step& step : random_program(seed).steps) text += step.text;
    return text;
  };
  EXPECT_EQ(text_of(7), text_of(7));
  EXPECT_NE(text_of(7), text_of(8));
}

Outcome floats(const std::vector<float>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {.dtype = DType::f32, .shape = {std::ssize(values)}, .bytes = {bytes.begin(), bytes.end()}};
}

TEST(Difference, SeesBitsTypesShapesAndErrors) {
  const auto nan = test::from_bits<float>(0x7fc00000);
  EXPECT_EQ(difference(floats({1, nan}), floats({1, nan})), "");
  EXPECT_EQ(difference(floats({}), floats({})), "");
  EXPECT_THAT(difference(floats({1, 2, -0.0F}), floats({1, 2, 0})),
              testing::MatchesRegex("1 of 3 elements differ; element 2 is -0.*0x80000000.*"));
  EXPECT_THAT(difference(floats({test::from_bits<float>(0x7fc00001)}), floats({nan})), HasSubstr("0x7fc00001"));

  Outcome other = floats({1, 2});
  other.dtype = DType::i32;
  EXPECT_THAT(difference(other, floats({1, 2})), HasSubstr("int32"));
  other = floats({1, 2});
  other.shape = {2, 1};
  EXPECT_THAT(difference(other, floats({1, 2})), HasSubstr("(2, 1)"));

  const Outcome refusal{.error = "IndexError: take"};
  EXPECT_EQ(difference(refusal, refusal), "");
  EXPECT_NE(difference(refusal, {.error = "ValueError: take"}), "");
  EXPECT_NE(difference(refusal, floats({})), "");
  EXPECT_NE(difference(floats({}), refusal), "");
}

/// Step 2 is `middle`, which step 1 has no part in.
Program program_around(const std::function<Array(const Array&)>& middle) {
  const auto ramp = [](const Arrays& /*in*/, const Device& device) { return arange(5, DType::f32, device); };
  return {{{"ramp()", {}, ramp},
           {"bystander()", {}, ramp},
           {"middle(v0)", {0}, [=](const Arrays& in, const Device& /*device*/) { return middle(in[0]); }},
           {"later(v1, v2)", {1, 2}, [](const Arrays& in, const Device& /*device*/) { return in[0] + in[1]; }}}};
}

TEST(Report, IsCutDownToTheFirstStepThatDiffers) {
  const Program right = program_around([](const Array& x) { return x * 2; });
  const Program wrong = program_around([](const Array& x) { return where(x == 3, 7, x * 2); });
  const Program refused = program_around([](const Array& x) { return slice(x, {9}); });
  const Outcomes expected = reference_outcomes(right);
  for (const Variant& variant : variants_of({"cpu/baseline"}, all_modes)) {
    EXPECT_EQ(check(42, right, expected, variant), "");
    const std::string report = check(42, wrong, expected, variant);
    EXPECT_THAT(report, HasSubstr("  v0 = ramp()  # float32 (5,)\n  v2 = middle(v0)  # float32 (5,)\n"
                                  "v2: 1 of 5 elements differ; element 3 is 7"));
    EXPECT_THAT(report, HasSubstr(fmt::format("isobit_programs --first 42 --count 1 --devices cpu/baseline --modes {}",
                                              variant.mode_name())));
    EXPECT_THAT(check(42, refused, expected, variant), HasSubstr("v2: IndexError"));
    EXPECT_THAT(check(42, right, reference_outcomes(refused), variant), HasSubstr("not IndexError"));
  }
}

TEST(Modes, DifferInWhatTheyFuse) {
  std::optional<Device> used;
  const Program program = program_around([&](const Array& x) {
    used = x.device();
    return x * 2;
  });
  const Outcomes expected = reference_outcomes(program);
  const auto passes_in = [&](Mode mode) {
    EXPECT_EQ(check(0, program, expected, {"cpu/baseline", mode}), "");
    return used ? used->counters().passes : 0;
  };
  const std::uint64_t before = passes_in(Mode::fused);
  EXPECT_EQ(passes_in(Mode::fused), before + 1);
  EXPECT_EQ(passes_in(Mode::unfused), before + 1 + program.steps.size());
}

}  // namespace
}  // namespace isobit::programs
