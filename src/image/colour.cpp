#include "isobit/colour.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "image/colour_planes.hpp"
#include "image/kernel_files.hpp"
#include "isobit/error.hpp"
#include "isobit/image.hpp"

// The standards' constants are decimals, so each formula is a ratio of integers, which fit in 64 bits.

namespace isobit {

namespace items {
#include "image/kernels/yuv_arguments.h"
}  // namespace items
IB_IMAGE_KERNEL(yuv_to_rgb, IbToRgbArgs)
IB_IMAGE_KERNEL(rgb_to_yuv, IbToYuvArgs)

namespace {

using std::int64_t;

constexpr int64_t whole = LumaWeights::whole;
/// Mixed chroma, and mixed pixels, are sums with weights that add up to this.
constexpr int64_t sixteenths = 16;

struct Coding {
  explicit Coding(const YuvFormat& format)
      : red(LumaWeights(format.matrix).red),
        blue(LumaWeights(format.matrix).blue),
        green(whole - red - blue),
        black(format.range == YuvRange::limited ? 16 : 0),
        luma_span(format.range == YuvRange::limited ? 219 : 255),
        chroma_span(format.range == YuvRange::limited ? 224 : 255) {}

  int64_t red, blue, green;
  int64_t black, luma_span, chroma_span;
};

/// Rounds (a weighted sum + `constant`) / `divisor` to the nearest integer. `divisor` is even.
items::IbYuvScale rounding_scale(int64_t constant, int64_t divisor) {
  const int shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1))) - 1;
  return {constant + divisor / 2, static_cast<std::uint64_t>((__uint128_t{1} << (64 + shift)) / divisor + 1), shift};
}

items::IbToRgbArgs rgb_formula(const Coding& coding, bool has_chroma) {
  const int64_t luma = 255 * sixteenths * coding.chroma_span * whole * coding.green;
  const int64_t chroma = has_chroma ? 255 * coding.luma_span : 0;
  const int64_t from_cr = chroma * 2 * (whole - coding.red);
  const int64_t from_cb = chroma * 2 * (whole - coding.blue);
  return {.frames = {},
          .luma = luma,
          .cr_in_red = from_cr * coding.green,
          .cb_in_green = -from_cb * coding.blue,
          .cr_in_green = -from_cr * coding.red,
          .cb_in_blue = from_cb * coding.green,
          .scale = rounding_scale(-luma * coding.black, luma / 255 * coding.luma_span)};
}

items::IbToYuvArgs yuv_formulas(const Coding& coding, int64_t channels) {
  const auto [red, blue, green, black, luma_span, span] = coding;
  const int64_t cb_divisor = 255 * sixteenths * 2 * (whole - blue);
  const int64_t cr_divisor = 255 * sixteenths * 2 * (whole - red);
  return {
      .frames = {},
      .pixel_step = channels,
      .channel_step = channels >= 3 ? 1 : 0,
      .luma = {luma_span * red, luma_span * green, luma_span * blue, rounding_scale(black * 255 * whole, 255 * whole)},
      .cb = {-span * red, -span * green, span * (whole - blue), rounding_scale(128 * cb_divisor, cb_divisor)},
      .cr = {span * (whole - red), -span * green, -span * blue, rounding_scale(128 * cr_divisor, cr_divisor)}};
}

/// Runs a kernel whose items are runs in `rows` rows of `length` samples. `args` lacks only its frames.
template <class Arguments>
Array convert(const ItemKernel<Arguments>& kernel, const Array& input, const Shape& result_shape,
              const YuvPlanes& planes, ChromaSiting siting, int64_t rows, int64_t length, Arguments args) {
  const Device& device = input.device();
  const DenseData data = dense_data(input);
  const BufferPtr result = allocate_for(device, result_shape, DType::u8);
  // A GPU wants neighbouring threads on neighbouring bytes; a processor wants few divisions.
  const int64_t run = device.info().is_gpu ? 2 : items::IB_YUV_LONGEST_RUN;
  const int64_t runs = ceil_div(length, run);
  args.frames = {.offset = data.offset,
                 .width = planes.width,
                 .height = planes.height,
                 .chroma_width = planes.chroma_width,
                 .chroma_height = planes.chroma_height,
                 .cb = planes.cb,
                 .cr = planes.cr,
                 .chroma_step = planes.chroma_step,
                 .halved_x = planes.halved_x,
                 .halved_y = planes.halved_y,
                 .between_x = planes.halved_x && siting == ChromaSiting::centre,
                 .between_y = planes.halved_y && siting != ChromaSiting::top_left,
                 .frame_bytes = planes.frame_bytes,
                 .run = run,
                 .runs_per_row = runs};
  const auto bytes = static_cast<double>(byte_count(result_shape, DType::u8) + input.size());
  kernel(device,
         {.count = rows * runs, .cost = 3 * std::min(run, length), .buffers = {result, data.buffer}, .bytes = bytes},
         args);
  return make_dense(device, DType::u8, result_shape, result);
}

YuvFormat format_named(std::string_view layout, std::string_view matrix, std::string_view range,
                       std::string_view siting) {
  return {yuv_layout_from_name(layout), yuv_matrix_from_name(matrix), yuv_range_from_name(range),
          chroma_siting_from_name(siting)};
}

}  // namespace

Array yuv_to_rgb(const Array& frames, int64_t width, int64_t height, const YuvFormat& format) {
  const YuvPlanes planes(width, height, format.layout);
  if (frames.dtype() != DType::u8) {
    throw ValueError(fmt::format("yuv_to_rgb: frames are uint8, not {}", dtype_name(frames.dtype())));
  }
  Shape shape = frames.shape();
  if (shape.empty() || shape.back() != planes.frame_bytes) {
    throw ShapeError(fmt::format("yuv_to_rgb: the shape is {}, but the last axis must hold the {} bytes of {}x{} in {}",
                                 shape_text(shape), planes.frame_bytes, width, height, yuv_name(format.layout)));
  }
  shape.back() = height;
  shape.insert(shape.end(), {width, 3});
  check_shape("yuv_to_rgb", shape);
  return convert(items::yuv_to_rgb, frames, shape, planes, format.siting, frames.size() / planes.frame_bytes * height,
                 width, rgb_formula(Coding(format), format.layout != YuvLayout::mono));
}

Array rgb_to_yuv(const Array& pictures, const YuvFormat& format) {
  Shape shape = pictures.shape();
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() < 3 || shape.back() < 1 || shape.back() > 4) {
    throw ShapeError(fmt::format("rgb_to_yuv: the shape is {}, but must end in height, width and 1 to 4 channels",
                                 shape_text(pictures.shape())));
  }
  const int64_t channels = shape.back();
  const YuvPlanes planes(shape[shape.size() - 2], shape[shape.size() - 3], format.layout);
  shape.resize(shape.size() - 2);
  shape.back() = planes.frame_bytes;
  check_shape("rgb_to_yuv", shape);
  return convert(items::rgb_to_yuv, convert_image(pictures, DType::u8), shape, planes, format.siting,
                 element_count(shape) / planes.frame_bytes * planes.chroma_height, planes.chroma_width,
                 yuv_formulas(Coding(format), channels));
}

IB_FUNCTIONS(colour, "colour") {
  using Name = const std::string&;
  rows.add([](int64_t width, int64_t height,
              Name layout) { return yuv_frame_bytes(width, height, yuv_layout_from_name(layout)); },
           "video.yuv_frame_bytes(width, height, layout='i420')",
           "The bytes of one frame in the layout 'i420', 'nv12', 'i422', 'i444' or 'mono'.", "i420: 5, 3");
  rows.add([](const Array& frames, int64_t width, int64_t height, Name layout, Name matrix, Name range,
              Name siting) { return yuv_to_rgb(frames, width, height, format_named(layout, matrix, range, siting)); },
           "video.yuv_to_rgb(frames, width, height, *, layout='i420', matrix='bt709', range='limited', siting='left')",
           "From uint8 frames of shape (..., yuv_frame_bytes) to uint8 pictures of shape (..., height, width, 3). "
           "`matrix` is 'bt601', 'bt709' or 'bt2020', and `range` is 'limited' or 'full'. `siting` says where a chroma "
           "sample lies among its pixels: 'left' (MPEG-2, H.264), 'centre' (JPEG) or 'top_left'.",
           "odd_sides: picture.ravel()[:27], 5, 3");
  rows.add([](const Array& pictures, Name layout, Name matrix, Name range,
              Name siting) { return rgb_to_yuv(pictures, format_named(layout, matrix, range, siting)); },
           "video.rgb_to_yuv(pictures, *, layout='i420', matrix='bt709', range='limited', siting='left')",
           "From pictures of shape (..., height, width, channels) or (height, width) to uint8 frames, as `yuv_to_rgb` "
           "takes. One or two channels are grey, and alpha is ignored. Floats run from 0 to 1.",
           "odd_sides: faces[0]");
}

}  // namespace isobit
