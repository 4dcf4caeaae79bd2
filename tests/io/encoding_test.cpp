#include "io/encoding.hpp"

#include "files.hpp"

namespace isobit::testing_io {
namespace {

using namespace std::string_literals;

TEST(Encoding, FollowsTheMarkAndThenTheName) {
  EXPECT_EQ(to_utf8("\xef\xbb\xbfé", "windows-1251", ""), "é");
  EXPECT_EQ(to_utf8("\xff\xfe\xe9\0"s, {}, ""), "é");
  EXPECT_EQ(to_utf8("\0\0\xfe\xff\0\0\0\xe9"s, {}, ""), "é");
  EXPECT_EQ(to_utf8("\xc4\xe0", "windows-1251", ""), "Да");
  // This encoding holds a letter back until it has seen the next.
  EXPECT_EQ(to_utf8(std::string(100000, 'a'), "windows-1258", ""), std::string(100000, 'a'));
}

TEST(Encoding, RefusesAnythingElseWithItsLine) {
  expect_io_error([] { to_utf8("a\n\xc4\xe0", {}, "mend it"); }, "line 2 is not valid UTF-8; mend it");
  expect_io_error([] { to_utf8("\xff\xfe\n\0a"s, {}, "mend it"); }, "line 2 is not valid 'UTF-16LE'; mend it");
  expect_io_error([] { to_utf8("a", "klingon", ""); }, "'klingon' is unknown");
}

TEST(Encoding, FindsAnInvalidByteWhereverItLiesAmongAscii) {
  for (std::size_t before = 0; before < 100; ++before) {
    for (const std::size_t after : {0, 1, 31, 70}) {
      const auto around = [&](const char* text) { return std::string(before, 'a') + text + std::string(after, 'a'); };
      EXPECT_EQ(find_invalid_utf8(around("€")), std::string::npos);
      EXPECT_EQ(find_invalid_utf8(around("€\xe2\x82")), before + 3);
    }
  }
}

}  // namespace
}  // namespace isobit::testing_io
