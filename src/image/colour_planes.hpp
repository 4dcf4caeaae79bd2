#pragma once

#include <cstdint>

#include "isobit/colour.hpp"

namespace isobit {

/// Where the samples of a frame lie. A frame without chroma is described as if its Y were Cb and Cr too.
struct YuvPlanes {
  /// Throws `ShapeError` for a length below 1 or above 2^28.
  YuvPlanes(std::int64_t its_width, std::int64_t its_height, YuvLayout layout);

  std::int64_t width;
  std::int64_t height;
  bool halved_x;
  bool halved_y;
  std::int64_t chroma_width = 0;
  std::int64_t chroma_height = 0;
  std::int64_t cb = 0;
  std::int64_t cr = 0;
  std::int64_t chroma_step = 1;
  std::int64_t frame_bytes = 0;
};

/// The shares of red and blue in luma.
struct LumaWeights {
  static constexpr std::int64_t whole = 10000;

  explicit LumaWeights(YuvMatrix matrix);

  std::int64_t red;
  std::int64_t blue;
};

}  // namespace isobit
