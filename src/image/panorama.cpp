#include "isobit/panorama.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numbers>

#include "base/float_mode.hpp"
#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "image/frames.hpp"
#include "image/kernel_files.hpp"
#include "image/transparency.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "isobit/math.hpp"
#include "isobit/views.hpp"

namespace isobit {

namespace items {
#include "image/kernels/sample_map.h"
#include "image/kernels/unwrap_ball.h"
#include "image/kernels/unwrap_cube.h"
}  // namespace items
IB_IMAGE_KERNEL(unwrap_cube, IbCubeArgs)
IB_IMAGE_KERNEL(unwrap_ball, IbBallArgs)
IB_IMAGE_KERNEL(sample_map, IbSampleMapArgs)

namespace {

using std::int64_t;

// The kernels number pixels in 32 bits, and f32 must tell places on them apart.
constexpr int64_t most_side = 1 << 14;
constexpr int64_t most_ball_side = 1 << 15;
constexpr int64_t most_width = 1 << 16;

struct Arrangement {
  int64_t columns;
  int64_t rows;
  /// For each face, its cell in row-major order.
  std::array<int64_t, 6> cells;
  bool turns_last = false;

  /// Then the faces come in their own order.
  [[nodiscard]] bool is_full() const { return rows * columns == 6; }

  [[nodiscard]] Array oriented(const Array& face, std::size_t number) const {
    return turns_last && number == 5 ? slice(face, {Slice{.step = -1}, Slice{.step = -1}}) : face;
  }
};

/// In the order of `CubeLayout`.
constexpr std::array<Arrangement, 5> arrangements{{{1, 6, {0, 1, 2, 3, 4, 5}},
                                                   {6, 1, {0, 1, 2, 3, 4, 5}},
                                                   {3, 2, {0, 1, 2, 3, 4, 5}},
                                                   {4, 3, {6, 4, 1, 9, 5, 7}},
                                                   {3, 4, {5, 3, 1, 7, 4, 10}, true}}};

Array with_empty_cells(const Array& faces, const Arrangement& arrangement) {
  const Array empty = zeros(slice(faces, {0}).shape(), faces.dtype(), faces.device());
  std::vector cells(arrangement.rows * arrangement.columns, empty);
  for (int64_t face = 0; face < 6; ++face)
    cells[arrangement.cells[face]] = arrangement.oriented(slice(faces, {face}), face);
  return with_labels_of(faces, stack(cells));
}

/// The picture with three axes.
Array single_picture(std::string_view caller, const Array& picture) {
  if (picture.ndim() < 2 || picture.ndim() > 3 || picture.size() == 0) {
    throw ShapeError(fmt::format("{}: shape {} is not (height, width) or (height, width, channels) with any pixels",
                                 caller, shape_text(picture.shape())));
  }
  return picture.ndim() == 3 ? picture : slice(picture, {Ellipsis{}, NewAxis{}});
}

void check_faces(std::string_view caller, const Array& faces) {
  const Shape& shape = faces.shape();
  if (faces.ndim() != 4 || shape[0] != 6 || shape[1] != shape[2] || faces.size() == 0) {
    throw ShapeError(fmt::format("{}: the faces have shape {}, not (6, side, side, channels); split_cube gives that",
                                 caller, shape_text(shape)));
  }
}

void check_length(std::string_view caller, std::string_view name, int64_t length, int64_t least, int64_t most) {
  if (length >= least && length <= most) return;
  throw ShapeError(fmt::format("{}: {} is {}, but must be from {} to {}", caller, name, length, least, most));
}

/// By how much to enlarge a result of `length`, if the source has the detail for one of `matching`.
int64_t enlargement(const PanoramaOptions& options, int64_t length, int64_t matching) {
  return options.antialias ? std::max<int64_t>(matching / length, 1) : 1;
}

Array averaged(const Array& image, int64_t height, int64_t width) {
  return resize(image, height, width, {.method = ResizeMethod::area});
}

/// `source` ends in (side, side, channels), and has the detail for a map that is `matching` wide.
template <class Arguments>
Array unwrap(std::string_view caller, const ItemKernel<Arguments>& kernel, const Array& source, int64_t width,
             int64_t matching, const PanoramaOptions& options) {
  const StandardFloatMode mode;
  check_sample_type(caller, source);
  check_length(caller, "width", width, 2, most_width);
  if (width % 2 != 0) throw ShapeError(fmt::format("{}: width is {}, but must be even", caller, width));
  const Device& device = source.device();
  const int64_t large = width * enlargement(options, width, matching);
  const int64_t channels = source.shape().back();

  const Array angles =
      astype(make_positions(device, {2 * large}) - large, DType::f32) * (std::numbers::pi / static_cast<double>(large));
  const Array sines = sin(angles);
  const Array cosines = cos(angles);
  eval(sines, cosines);
  const Shape shape{large / 2, large, channels};
  return filter_by_opacity(source, {}, [&](const Array& samples, Border) {
    const DenseData data = dense_data(samples);
    const BufferPtr map = allocate_for(device, shape, samples.dtype());
    kernel(device,
           {.dtype = samples.dtype(),
            .count = large / 2 * large,
            .cost = 4 * channels,
            .buffers = {map, data.buffer, dense_buffer(sines), dense_buffer(cosines)},
            .bytes =
                static_cast<double>(byte_count(shape, samples.dtype()) + byte_count(source.shape(), samples.dtype()))},
           {.offset = data.offset, .side = source.shape()[1], .channels = channels, .map_width = large});
    return averaged(make_dense(device, samples.dtype(), shape, map), width / 2, width);
  });
}

template <auto Project>
Array projected(const Array& source, int64_t length, bool antialias) {
  return Project(source, length, {antialias});
}

}  // namespace

Array split_cube(const Array& picture) {
  const Array whole = single_picture("split_cube", picture);
  const int64_t height = whole.shape()[0];
  const int64_t width = whole.shape()[1];
  const auto* found = std::ranges::find_if(arrangements, [&](const Arrangement& each) {
    return width % each.columns == 0 && width / each.columns * each.rows == height;
  });
  if (found == arrangements.end()) {
    throw ShapeError(
        fmt::format("split_cube: a picture of {}x{} pixels is no cube map: width to height must be 1:6 or "
                    "6:1 (a strip), 3:2 (a grid), or 4:3 or 3:4 (a cross)",
                    width, height));
  }
  const int64_t side = width / found->columns;
  if (found->is_full()) {
    const Array table = reshape(whole, {found->rows, side, found->columns, side, -1});
    return reshape(transpose(table, {0, 2, 1, 3, 4}), {6, side, side, -1});
  }
  std::vector<Array> faces;
  for (const int64_t cell : found->cells) {
    const int64_t top = cell / found->columns * side;
    const int64_t left = cell % found->columns * side;
    faces.push_back(found->oriented(slice(whole, {Slice{top, top + side}, Slice{left, left + side}}), faces.size()));
  }
  return stack(faces);
}

Array join_cube(const Array& faces, CubeLayout layout) {
  check_faces("join_cube", faces);
  const Arrangement& arrangement = arrangements.at(static_cast<std::size_t>(layout));
  const int64_t side = faces.shape()[1];
  const int64_t channels = faces.shape()[3];
  const Array table = reshape(arrangement.is_full() ? faces : with_empty_cells(faces, arrangement),
                              {arrangement.rows, arrangement.columns, side, side, channels});
  return reshape(transpose(table, {0, 2, 1, 3, 4}), {arrangement.rows * side, arrangement.columns * side, channels});
}

Array cube_to_equirectangular(const Array& faces, int64_t width, const PanoramaOptions& options) {
  constexpr std::string_view caller = "cube_to_equirectangular";
  check_faces(caller, faces);
  check_length(caller, "a face's side", faces.shape()[1], 1, most_side);
  return unwrap(caller, items::unwrap_cube, faces, width, 4 * faces.shape()[1], options);
}

Array ball_to_equirectangular(const Array& picture, int64_t width, const PanoramaOptions& options) {
  constexpr std::string_view caller = "ball_to_equirectangular";
  const Array whole = single_picture(caller, picture);
  const int64_t side = std::min(whole.shape()[0], whole.shape()[1]);
  check_length(caller, "the ball's diameter", side, 1, most_ball_side);
  const auto middle_of = [&](int64_t length) { return Slice{(length - side) / 2, (length + side) / 2}; };
  const Array ball = slice(whole, {middle_of(whole.shape()[0]), middle_of(whole.shape()[1])});
  const Array map = unwrap(caller, items::unwrap_ball, ball, width, 2 * side, options);
  return picture.ndim() == 3 ? map : slice(map, {Ellipsis{}, 0});
}

Array equirectangular_to_cube(const Array& map, int64_t side, const PanoramaOptions& options) {
  constexpr std::string_view caller = "equirectangular_to_cube";
  const StandardFloatMode mode;
  const Array whole = single_picture(caller, map);
  check_sample_type(caller, whole);
  const int64_t height = whole.shape()[0];
  const int64_t width = whole.shape()[1];
  const int64_t channels = whole.shape()[2];
  check_length(caller, "the map's width", width, 1, most_width);
  check_length(caller, "the map's height", height, 1, most_width / 2);
  check_length(caller, "side", side, 1, most_side);
  const Device& device = map.device();
  const int64_t large = side * enlargement(options, side, width / 4);

  // In half pixels from the cube's centre.
  const Array right = astype(2 * make_positions(device, {large}) + 1 - large, DType::f32);
  const Array down = reshape(right, {large, 1});
  const Array face = make_positions(device, {6, 1, 1});
  const Array sign = astype(1 - 2 * (face & 1), DType::f32);
  const Array out = sign * large;
  const Array is_level = face >> 1 == 1;
  const Array x = where(face < 2, out, where(face < 4, right, sign * right));
  const Array y = where(is_level, out, -down);
  const Array z_down = sign * down;
  const Array z_across = where(face < 2, -sign * right, out);
  // Each varies along one side of a face alone.
  eval(is_level, x, y, z_down, z_across);
  const Array z = where(is_level, z_down, z_across);
  const auto columns_across = static_cast<double>(width);
  const auto rows_down = static_cast<double>(height);
  const Array columns = fma(atan2(x, z), columns_across / (2 * std::numbers::pi), (columns_across - 1) / 2);
  const Array rows = fma(atan2(y, sqrt(x * x + z * z)), -rows_down / std::numbers::pi, (rows_down - 1) / 2);

  const Shape shape{6, large, large, channels};
  return filter_by_opacity(whole, {}, [&](const Array& samples, Border) {
    const DenseData data = dense_data(samples);
    const BufferPtr faces = allocate_for(device, shape, samples.dtype());
    items::sample_map(device,
                      {.dtype = samples.dtype(),
                       .count = 6 * large * large,
                       .cost = 4 * channels,
                       .buffers = {faces, data.buffer, dense_buffer(columns), dense_buffer(rows)},
                       .bytes = static_cast<double>(byte_count(shape, samples.dtype()) +
                                                    byte_count(whole.shape(), samples.dtype()) + 8 * columns.size())},
                      {.offset = data.offset, .height = height, .width = width, .channels = channels});
    return averaged(make_dense(device, samples.dtype(), shape, faces), side, side);
  });
}

constexpr registry::Words words_of(CubeLayout /*tag*/) {
  return {"a cube layout", "vertical-strip, horizontal-strip, grid, horizontal-cross, vertical-cross"};
}

IB_FUNCTIONS(panorama, "images") {
  rows.add(split_cube, "image.split_cube(picture)",
           "The faces (6, side, side, channels) of a strip, a grid or a cross, in the order +X, -X, +Y, -Y, +Z, -Z.",
           "grid: picture[:, :12]");
  rows.add(join_cube, "image.join_cube(faces, layout='vertical-strip')", "One picture of six faces.",
           "grid: faces, 'grid'");
  rows.add(projected<cube_to_equirectangular>, "image.cube_to_equirectangular(faces, width, *, antialias=True)",
           "A map of `width // 2` by `width` pixels without seams, from what `split_cube` gives.", "wide: faces, 32");
  rows.add(
      projected<ball_to_equirectangular>, "image.ball_to_equirectangular(picture, width, *, antialias=True)",
      "A map of `width // 2` by `width` pixels, from a mirror ball that fills the picture. Pass `picture[:, ::-1]` "
      "to undo a photograph's reflection.",
      "uint8: picture, 32");
  rows.add(projected<equirectangular_to_cube>, "image.equirectangular_to_cube(picture, side, *, antialias=True)",
           "The six faces of a map, as (6, side, side, channels).", "uint8: picture, 5");
}

}  // namespace isobit
