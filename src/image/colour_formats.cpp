#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/shape.hpp"
#include "image/colour_planes.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

constexpr auto layout_names = std::to_array<std::string_view>({"i420", "nv12", "i422", "i444", "mono"});
constexpr auto matrix_names = std::to_array<std::string_view>({"bt601", "bt709", "bt2020"});
constexpr auto range_names = std::to_array<std::string_view>({"limited", "full"});
constexpr auto siting_names = std::to_array<std::string_view>({"left", "centre", "top_left"});

template <class Choice>
Choice from_name(std::span<const std::string_view> names, std::string_view name, std::string_view kind) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw ValueError(fmt::format("'{}' is not a {}; those are {}", name, kind, fmt::join(names, ", ")));
  }
  return static_cast<Choice>(found - names.begin());
}

}  // namespace

YuvPlanes::YuvPlanes(std::int64_t its_width, std::int64_t its_height, YuvLayout layout)
    : width(its_width),
      height(its_height),
      halved_x(layout != YuvLayout::i444 && layout != YuvLayout::mono),
      halved_y(layout == YuvLayout::i420 || layout == YuvLayout::nv12) {
  // The kernels count quarters of a pixel in 32 bits.
  constexpr std::int64_t longest = 1 << 28;
  if (std::min(width, height) < 1 || std::max(width, height) > longest) {
    throw ShapeError(fmt::format("a frame cannot be {}x{}: each length must be from 1 to {}", width, height, longest));
  }
  chroma_width = halved_x ? ceil_div(width, 2) : width;
  chroma_height = halved_y ? ceil_div(height, 2) : height;
  frame_bytes = width * height;
  if (layout == YuvLayout::mono) return;
  const std::int64_t plane = chroma_width * chroma_height;
  cb = frame_bytes;
  cr = cb + (layout == YuvLayout::nv12 ? 1 : plane);
  chroma_step = layout == YuvLayout::nv12 ? 2 : 1;
  frame_bytes += 2 * plane;
}

LumaWeights::LumaWeights(YuvMatrix matrix)
    : red(std::array{2990, 2126, 2627}.at(static_cast<std::size_t>(matrix))),
      blue(std::array{1140, 722, 593}.at(static_cast<std::size_t>(matrix))) {}

std::int64_t yuv_frame_bytes(std::int64_t width, std::int64_t height, YuvLayout layout) {
  return YuvPlanes(width, height, layout).frame_bytes;
}

std::string_view yuv_name(YuvLayout layout) { return layout_names.at(static_cast<std::size_t>(layout)); }
std::string_view yuv_name(YuvMatrix matrix) { return matrix_names.at(static_cast<std::size_t>(matrix)); }
std::string_view yuv_name(YuvRange range) { return range_names.at(static_cast<std::size_t>(range)); }
std::string_view yuv_name(ChromaSiting siting) { return siting_names.at(static_cast<std::size_t>(siting)); }

YuvLayout yuv_layout_from_name(std::string_view name) { return from_name<YuvLayout>(layout_names, name, "YUV layout"); }

YuvMatrix yuv_matrix_from_name(std::string_view name) {
  return from_name<YuvMatrix>(matrix_names, name, "colour matrix");
}

YuvRange yuv_range_from_name(std::string_view name) { return from_name<YuvRange>(range_names, name, "colour range"); }

ChromaSiting chroma_siting_from_name(std::string_view name) {
  return from_name<ChromaSiting>(siting_names, name, "chroma siting");
}

}  // namespace isobit
