#include "media/video/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <numeric>

#include "isobit/error.hpp"

namespace isobit::video {
namespace {

constexpr std::int64_t largest_part = std::numeric_limits<std::int32_t>::max();

bool is_valid(VideoRatio ratio) {
  return std::min(ratio.numerator, ratio.denominator) >= 1 &&
         std::max(ratio.numerator, ratio.denominator) <= largest_part;
}

std::optional<std::string> size_problem(FrameSize size) {
  if (size.width < 1 || size.height < 1) return fmt::format("a frame of {} has no pixels", size_text(size));
  if (size.width <= max_frame_pixels / size.height) return std::nullopt;
  return fmt::format("a frame of {} is past the limit of {} pixels", size_text(size), max_frame_pixels);
}

}  // namespace

std::size_t Description::frame_bytes() const {
  return static_cast<std::size_t>(yuv_frame_bytes(size.width, size.height, format.layout));
}

void check_frame_size(FrameSize size) {
  if (const auto problem = size_problem(size)) throw IoError(*problem);
}

void check_settings(const VideoSettings& settings) {
  if (const auto problem = settings.size ? size_problem(*settings.size) : std::nullopt) throw ValueError(*problem);
  if (const auto& rate = settings.frame_rate; rate && !is_valid(*rate)) {
    throw ValueError(fmt::format("the frame rate is {}/{}, but both parts must be from 1 to {}", rate->numerator,
                                 rate->denominator, largest_part));
  }
}

VideoRatio reduced(VideoRatio ratio) {
  std::int64_t common = std::gcd(ratio.numerator, ratio.denominator);
  common = std::max(common, (std::max(ratio.numerator, ratio.denominator) - 1) / largest_part + 1);
  return {std::max<std::int64_t>(ratio.numerator / common, 1), std::max<std::int64_t>(ratio.denominator / common, 1)};
}

std::optional<VideoRatio> parse_ratio(std::string_view text, char separator) {
  VideoRatio ratio{0, 0};
  const char* end = text.data() + text.size();
  const char* middle = std::from_chars(text.data(), end, ratio.numerator).ptr;
  if (middle == end || *middle != separator) return std::nullopt;
  if (std::from_chars(middle + 1, end, ratio.denominator).ptr != end || !is_valid(ratio)) return std::nullopt;
  return reduced(ratio);
}

YuvMatrix customary_matrix(FrameSize size) {
  return size.width >= 1280 || size.height > 576 ? YuvMatrix::bt709 : YuvMatrix::bt601;
}

std::string size_text(FrameSize size) { return fmt::format("{}x{}", size.width, size.height); }

std::string ending_of(const std::filesystem::path& path) {
  std::string ending = path.extension();
  for (char& letter : ending) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return ending;
}

void note(const VideoNotes& listener, std::string_view text) {
  if (listener) listener(text);
}

}  // namespace isobit::video
