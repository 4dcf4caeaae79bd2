#pragma once

#include <cstdint>
#include <string_view>

#include "isobit/array.hpp"

// Between RGB pictures and the 8-bit Y'CbCr frames of video. Each result is the standard's formula in exact arithmetic,
// rounded once with halves going up, and clipped to 0..255. docs/video.md has the formulas.

namespace isobit {

/// How a frame's bytes lie. Each starts with the rows of Y. Halved lengths round up.
enum class YuvLayout : std::uint8_t {
  i420,  ///< Then a plane of Cb and one of Cr, at half the width and half the height.
  nv12,  ///< The same samples, as one plane of (Cb, Cr) pairs.
  i422,  ///< Two planes of half the width.
  i444,  ///< Two planes of full size.
  mono,  ///< Nothing more.
};

enum class YuvMatrix : std::uint8_t { bt601, bt709, bt2020 };

enum class YuvRange : std::uint8_t {
  limited,  ///< Y from 16 to 235, Cb and Cr from 16 to 240.
  full,     ///< 0 to 255.
};

/// Where a chroma sample lies among the pixels that share it.
enum class ChromaSiting : std::uint8_t {
  left,      ///< On the left column, between the rows: MPEG-2 and H.264.
  centre,    ///< Between the columns and between the rows: JPEG.
  top_left,  ///< On the first pixel.
};

struct YuvFormat {
  YuvLayout layout = YuvLayout::i420;
  YuvMatrix matrix = YuvMatrix::bt709;
  YuvRange range = YuvRange::limited;
  ChromaSiting siting = ChromaSiting::left;

  bool operator==(const YuvFormat&) const = default;
};

/// The bytes of one frame.
std::int64_t yuv_frame_bytes(std::int64_t width, std::int64_t height, YuvLayout layout = YuvLayout::i420);

/// From u8 frames of shape (..., `yuv_frame_bytes`) to u8 pictures of shape (..., height, width, 3). Chroma is
/// interpolated linearly.
Array yuv_to_rgb(const Array& frames, std::int64_t width, std::int64_t height, const YuvFormat& format = {});

/// From pictures of shape (..., height, width, channels) or (height, width) to u8 frames of shape
/// (..., `yuv_frame_bytes`). One or two channels are grey, and alpha is ignored. Other types than u8 go through
/// `convert_image` first.
Array rgb_to_yuv(const Array& pictures, const YuvFormat& format = {});

/// The enumerator's own name, such as "nv12".
std::string_view yuv_name(YuvLayout layout);
std::string_view yuv_name(YuvMatrix matrix);
std::string_view yuv_name(YuvRange range);
std::string_view yuv_name(ChromaSiting siting);

/// The reverse. An unknown name gives a `ValueError` that lists the known ones.
YuvLayout yuv_layout_from_name(std::string_view name);
YuvMatrix yuv_matrix_from_name(std::string_view name);
YuvRange yuv_range_from_name(std::string_view name);
ChromaSiting chroma_siting_from_name(std::string_view name);

}  // namespace isobit
