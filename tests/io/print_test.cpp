#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <isobit/isobit.hpp>
#include <limits>
#include <random>
#include <sstream>

namespace isobit {
namespace {

template <class T>
std::string text_of(T value) {
  return to_string(from_host(std::array{value}, Shape{}, Device::cpu()));
}

TEST(Print, SpellsElementsAsPythonDoes) {
  EXPECT_EQ(text_of(true), "True");
  EXPECT_EQ(text_of(std::int8_t{-128}), "-128");
  EXPECT_EQ(text_of(~std::uint64_t{0}), "18446744073709551615");
  EXPECT_EQ(text_of(-0.0), "-0.0");
  EXPECT_EQ(text_of(1200.0), "1200.0");
  EXPECT_EQ(text_of(0.0001), "0.0001");
  EXPECT_EQ(text_of(0.00001), "1e-05");
  EXPECT_EQ(text_of(1e15), "1000000000000000.0");
  EXPECT_EQ(text_of(1e16), "1e+16");
  EXPECT_EQ(text_of(5e-324), "5e-324");
  EXPECT_EQ(text_of(-std::numeric_limits<double>::infinity()), "-inf");
  EXPECT_EQ(text_of(-std::numeric_limits<double>::quiet_NaN()), "nan");
}

TEST(Print, UsesTheDigitsOfTheArraysOwnType) {
  EXPECT_EQ(text_of(0.1F), "0.1");
  EXPECT_EQ(text_of(double{0.1F}), "0.10000000149011612");
  EXPECT_EQ(text_of(16777218.0F), "16777218.0");
  EXPECT_EQ(text_of(123456792.0F), "1.2345679e+08");
}

TEST(Print, FloatsReadBackExactly) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const auto wide = std::bit_cast<double>(random());
    const auto narrow = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (std::isnan(wide) || std::isnan(narrow)) continue;
    ASSERT_EQ(std::strtod(text_of(wide).c_str(), nullptr), wide);
    ASSERT_EQ(std::strtof(text_of(narrow).c_str(), nullptr), narrow);
  }
}

TEST(Print, IgnoresTheCallersRoundingMode) {
  std::fesetround(FE_UPWARD);
  const std::string text = text_of(0.3);
  const int mode_afterwards = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(text, "0.3");
  EXPECT_EQ(mode_afterwards, FE_UPWARD);
}

TEST(Print, NestsAndAligns) {
  std::ostringstream out;
  out << reshape(arange(4, 12), {2, 2, 2});
  EXPECT_EQ(out.str(), "[[[ 4,  5],\n  [ 6,  7]],\n\n [[ 8,  9],\n  [10, 11]]]");
  EXPECT_EQ(to_string(zeros({std::int64_t{1} << 40, 0})), "[]");
}

TEST(Print, ShowsTheEdgesOfALargeArray) {
  EXPECT_EQ(to_string(reshape(arange(2000), {20, 100})),
            "[[   0,    1,    2, ...,   97,   98,   99],\n"
            " [ 100,  101,  102, ...,  197,  198,  199],\n"
            " [ 200,  201,  202, ...,  297,  298,  299],\n"
            " ...,\n"
            " [1700, 1701, 1702, ..., 1797, 1798, 1799],\n"
            " [1800, 1801, 1802, ..., 1897, 1898, 1899],\n"
            " [1900, 1901, 1902, ..., 1997, 1998, 1999]]");
}

TEST(Print, FetchesOnlyTheEdges) {
  EXPECT_EQ(to_string(arange(std::int64_t{1} << 33)),
            "[         0,          1,          2, ..., 8589934589, 8589934590, 8589934591]");
  EXPECT_THAT(to_string(arange(std::int64_t{1} << 55)), ::testing::EndsWith("36028797018963967]"));
}

TEST(Print, ShowsEverythingOnRequestInLinesOf80) {
  std::istringstream lines(to_string(arange(5000), {.full = true}));
  int expected = 0;
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LE(line.size(), 80U);
    std::ranges::replace_if(line, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
    std::istringstream numbers(line);
    for (int number = 0; numbers >> number;) ASSERT_EQ(number, expected++);
  }
  EXPECT_EQ(expected, 5000);
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("données 数据"), "données 数据");
  EXPECT_EQ(printable("\x1b[2J\n\x7f"), "\\x1b[2J\\x0a\\x7f");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("\xc0\xaf\xe6\x95"), "\\xc0\\xaf\\xe6\\x95");
}

}  // namespace
}  // namespace isobit
