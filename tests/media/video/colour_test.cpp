#include <fmt/format.h>

#include <random>

#include "colour_oracle.hpp"
#include "isobit/image.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

using enum YuvLayout;
using enum YuvMatrix;
using enum YuvRange;

IB_SUITE_ON_EVERY_DEVICE(Colour);

/// A quarter of them lie at the ends of a range, or at its middle.
Bytes random_bytes(std::int64_t count) {
  constexpr std::array special{0, 16, 128, 235, 240, 255};
  std::mt19937 random(static_cast<unsigned>(count));
  Bytes bytes(count);
  for (std::uint8_t& byte : bytes) {
    byte = static_cast<std::uint8_t>(random() % 4 == 0 ? special.at(random() % special.size()) : random());
  }
  return bytes;
}

struct Case {
  int width;
  int height;
  YuvFormat format;
  Bytes frame, frame_as_rgb, picture, picture_as_yuv;
};

Case make_case(int width, int height, const YuvFormat& format) {
  const ColourOracle oracle(width, height, format);
  const Bytes frame = random_bytes(oracle.frame_bytes());
  const Bytes picture = random_bytes(3 * width * height);
  return {width, height, format, frame, oracle.to_rgb(frame), picture, oracle.to_yuv(picture)};
}

const std::vector<Case>& cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> made;
    for (const YuvLayout layout : {i420, nv12, i422, i444, mono}) {
      for (const ChromaSiting siting : {ChromaSiting::left, ChromaSiting::centre, ChromaSiting::top_left}) {
        for (const auto& [matrix, range] : {std::pair(bt601, limited),
                                            {bt601, full},
                                            {bt709, limited},
                                            {bt709, full},
                                            {bt2020, limited},
                                            {bt2020, full}}) {
          for (const auto& [width, height] : {std::pair(1, 1), {2, 3}, {7, 5}, {8, 6}}) {
            made.push_back(make_case(width, height, {layout, matrix, range, siting}));
          }
        }
        // Longer than the run of one item.
        made.push_back(make_case(1061, 3, {.layout = layout, .siting = siting}));
      }
    }
    return made;
  }();
  return all;
}

TEST_P(Colour, IsTheStandardsFormulaRoundedOnce) {
  for (const auto& [width, height, format, frame, frame_as_rgb, picture, picture_as_yuv] : cases()) {
    SCOPED_TRACE(fmt::format("{}x{} {} {} {} {}", width, height, yuv_name(format.layout), yuv_name(format.matrix),
                             yuv_name(format.range), yuv_name(format.siting)));
    ASSERT_TRUE(has_bits(yuv_to_rgb(from_host(frame, device()), width, height, format), frame_as_rgb));
    ASSERT_TRUE(has_bits(rgb_to_yuv(from_host(picture, {height, width, 3}, device()), format), picture_as_yuv));
  }
}

// Among so many samples, hundreds lie nearer to a half than f32 can tell.
TEST(ColourOnTheCpu, IsExactWithEveryInstructionSet) {
  for (const YuvFormat format : {YuvFormat{i420, bt709, limited}, {i444, bt601, full}, {nv12, bt2020, limited}}) {
    const Case wide = make_case(601, 100, format);
    for (const auto& [label, device] : variants(DType::u8)) {
      if (device.kind() != DeviceKind::cpu) continue;
      SCOPED_TRACE(label);
      EXPECT_TRUE(has_bits(yuv_to_rgb(from_host(wide.frame, device), 601, 100, format), wide.frame_as_rgb));
      EXPECT_TRUE(has_bits(rgb_to_yuv(from_host(wide.picture, {100, 601, 3}, device), format), wide.picture_as_yuv));
    }
  }
}

TEST_P(Colour, GivesThePublishedColourBars) {
  // White, yellow, cyan, green, magenta, red, blue and black at 100%.
  const Bytes bars{255, 255, 255, 255, 255, 0, 0, 255, 255, 0, 255, 0, 255, 0, 255, 255, 0, 0, 0, 0, 255, 0, 0, 0};
  const Array picture = from_host(bars, {1, 8, 3}, device());
  EXPECT_BITS(rgb_to_yuv(picture, {i444, bt601}), std::uint8_t, 235, 210, 170, 145, 106, 81, 41, 16,  //
              128, 16, 166, 54, 202, 90, 240, 128, 128, 146, 16, 34, 222, 240, 110, 128);
  EXPECT_BITS(rgb_to_yuv(picture, {i444, bt709}), std::uint8_t, 235, 219, 188, 173, 78, 63, 32, 16,  //
              128, 16, 154, 42, 214, 102, 240, 128, 128, 138, 16, 26, 230, 240, 118, 128);
}

TEST_P(Colour, HalvesGoUp) {
  // Y is 0.114 * 250 = 28.5, and Cb is 128 + 1 / 2. Blue is 1 + 1.772 * 125 = 222.5.
  const YuvFormat jpeg{i444, bt601, full};
  EXPECT_BITS(rgb_to_yuv(from_host(Bytes{0, 0, 250, 0, 0, 1}, {1, 2, 3}, device()), jpeg), std::uint8_t, 29, 0, 253,
              129, 108, 128);
  EXPECT_BITS(yuv_to_rgb(from_host(Bytes{1, 253, 128}, device()), 1, 1, jpeg), std::uint8_t, 1, 0, 223);
}

TEST_P(Colour, AFrameIsTheSameInABatchAndThroughAView) {
  const Array pictures = from_host(random_bytes(3 * 5 * 7 * 4), {3, 5, 7, 4}, device());
  const Array frames = rgb_to_yuv(pictures, {nv12});
  const Array back = yuv_to_rgb(frames, 7, 5, {nv12});
  EXPECT_EQ(frames.shape(), (Shape{3, 59}));
  EXPECT_EQ(back.shape(), (Shape{3, 5, 7, 3}));
  const Array opaque = slice(pictures, {2, Ellipsis{}, Slice{.stop = 3}});
  EXPECT_EQ(digest(slice(frames, {2})), digest(rgb_to_yuv(opaque, {nv12})));
  EXPECT_EQ(digest(slice(frames, {1})), digest(rgb_to_yuv(slice(pictures, {1}), {nv12})));
  EXPECT_EQ(digest(slice(back, {2})), digest(yuv_to_rgb(slice(frames, {2}), 7, 5, {nv12})));
  EXPECT_EQ(rgb_to_yuv(slice(pictures, {Slice{.stop = 0}})).shape(), (Shape{0, 59}));
}

TEST(ColourArguments, GreyAndOtherTypesAreConverted) {
  const Array grey = from_host(random_bytes(35), {5, 7}, Device::cpu());
  const std::string expected = digest(rgb_to_yuv(stack({grey, grey, grey}, 2)));
  for (const Array& picture :
       {grey, stack({grey, ~grey}, 2), convert_image(grey, DType::u16), convert_image(grey, DType::f32)}) {
    EXPECT_EQ(digest(rgb_to_yuv(picture)), expected);
  }
}

TEST(ColourArguments, MistakesAreNamed) {
  const Array bytes = zeros({6}, DType::u8, Device::cpu());
  EXPECT_ERROR(yuv_to_rgb(bytes, 3, 2), ShapeError, "the 10 bytes of 3x2 in i420");
  EXPECT_ERROR(yuv_to_rgb(bytes, 0, 2), ShapeError, "cannot be 0x2");
  EXPECT_ERROR(yuv_frame_bytes(1LL << 40, 1LL << 40), ShapeError, "each length must be from 1");
  EXPECT_ERROR(yuv_to_rgb(bytes + 0.5, 2, 2), ValueError, "frames are uint8");
  EXPECT_ERROR(rgb_to_yuv(bytes), ShapeError, "1 to 4 channels");
  EXPECT_ERROR(rgb_to_yuv(reshape(bytes, {1, 1, 6})), ShapeError, "1 to 4 channels");
  EXPECT_ERROR(yuv_layout_from_name("yv12"), ValueError, "those are i420, nv12, i422, i444, mono");
}

}  // namespace
}  // namespace isobit::test
