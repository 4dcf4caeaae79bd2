// `isobit image`: panoramas and stereo.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "commands/image.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/estimate.hpp"
#include "isobit/image.hpp"
#include "isobit/joining.hpp"
#include "isobit/panorama.hpp"
#include "isobit/reductions.hpp"
#include "isobit/stereo.hpp"
#include "isobit/views.hpp"
#include "option_values.hpp"
#include "pictures.hpp"

namespace isobit::cli {
namespace {

using enum Option::Kind;
using std::int64_t;

/// What looking up one sample of a panorama costs, in the operations of a filter.
constexpr double sampling_operations = 100;

Array with_channel_axis(const Array& image) {
  return image.ndim() == 2 ? slice(image, {Ellipsis{}, NewAxis{}}) : image;
}

/// A shell lists negx.png before posx.png, so names that tell the faces apart decide their order.
std::vector<std::string> in_face_order(const std::vector<std::string>& paths) {
  constexpr std::array<std::array<std::string_view, 2>, 6> endings{
      {{"posx", "px"}, {"negx", "nx"}, {"posy", "py"}, {"negy", "ny"}, {"posz", "pz"}, {"negz", "nz"}}};
  std::vector<std::string> ordered;
  for (const auto& ending : endings) {
    const auto found = std::ranges::find_if(paths, [&](const std::string& path) {
      std::string letters;
      for (const unsigned char c : std::filesystem::path(path).stem().string()) {
        if (std::isalpha(c) != 0) letters += static_cast<char>(std::tolower(c));
      }
      return letters.ends_with(ending[0]) || letters.ends_with(ending[1]);
    });
    if (found == paths.end()) return paths;
    ordered.push_back(*found);
  }
  return ordered;
}

Array load_faces(const PictureJob& job, const std::vector<std::string>& paths) {
  if (paths.size() == 1) {
    const Array picture = job.load(paths[0]);
    return picture.ndim() == 4 ? picture : split_cube(picture);
  }
  const std::vector<std::string> ordered = in_face_order(paths);
  const std::vector<Array> pictures = job.load_all(ordered);
  std::vector<Array> faces;
  for (const std::string& path : ordered) {
    const Array& face = faces.emplace_back(with_channel_axis(pictures[faces.size()]));
    if (face.ndim() != 3 || face.shape()[0] != face.shape()[1]) throw ShapeError(path + ": a face must be square");
    if (face.shape() != faces[0].shape() || face.dtype() != faces[0].dtype()) {
      throw ShapeError(fmt::format("{} and {} differ in size, channels or bit depth", ordered[0], path));
    }
  }
  return stack(faces);
}

Array load_ball(const PictureJob& job, const Invocation& invocation, const std::string& path) {
  const auto circle = numbers_option(invocation, "--circle", "X,Y,R", ',');
  Array ball = job.load(path);
  if (ball.ndim() < 2) throw ShapeError(path + ": a picture needs a height and a width");
  if (circle) {
    const double side = std::round(2 * (*circle)[2]);
    const auto range = [&](double centre, int64_t length) {
      const double start = std::round(centre - side / 2);
      if (side < 1 || start < 0 || start + side > static_cast<double>(length)) {
        throw ValueError(fmt::format("the circle {} does not lie within the picture of {}x{} pixels",
                                     invocation.value("--circle"), ball.shape()[1], ball.shape()[0]));
      }
      return Slice{static_cast<int64_t>(start), static_cast<int64_t>(start + side)};
    };
    ball = slice(ball, {range((*circle)[1], ball.shape()[0]), range((*circle)[0], ball.shape()[1])});
  }
  return invocation.has("--mirror") ? slice(ball, {Slice{}, Slice{.step = -1}}) : ball;
}

ExitCode run_unwrap(const Invocation& invocation) {
  require_option(invocation, "--from");
  const bool is_cube = choice_option(invocation, "--from", "cube|ball") == 0;
  std::vector<std::string> paths = invocation.values("FILES");
  if (paths.size() != 2 && (paths.size() != 7 || !is_cube)) {
    throw UsageError(fmt::format("give IN and OUT, or for a cube six faces and OUT, not {} files", paths.size()));
  }
  if (is_cube && (invocation.has("--circle") || invocation.has("--mirror"))) {
    throw UsageError("--circle and --mirror are for --from ball");
  }
  const std::optional<int64_t> given_width = whole_option(invocation, "--width", 2, 1 << 16);
  const PictureJob job(invocation, paths.back());
  paths.pop_back();

  const Array source = is_cube ? load_faces(job, paths) : load_ball(job, invocation, paths[0]);
  const int64_t width =
      given_width.value_or(is_cube ? 4 * source.shape()[1] : 2 * std::min(source.shape()[0], source.shape()[1]));
  job.check_size(width / 2, width);
  const Array placed = source.to(job.device_for(source, 1.5 * static_cast<double>(width * width), sampling_operations));
  const PanoramaOptions options{.antialias = !invocation.has("--no-antialias")};
  job.save(is_cube ? cube_to_equirectangular(placed, width, options) : ball_to_equirectangular(placed, width, options));
  return ExitCode::success;
}

ExitCode run_cube(const Invocation& invocation) {
  const auto layout = static_cast<CubeLayout>(choice_option(invocation, "--layout", cube_layout_words).value_or(0));
  const std::optional<int64_t> given_side = whole_option(invocation, "--side", 1, 1 << 14);
  const PictureJob job(invocation, invocation.value("OUT"));
  const Array map = job.load(invocation.value("IN"));
  const int64_t side = given_side.value_or(map.ndim() < 2 ? 1 : std::max<int64_t>(map.shape()[1] / 4, 1));
  const Shape cells = join_cube(from_host(std::array<bool, 6>{}, {6, 1, 1, 1}, Device::cpu()), layout).shape();
  job.check_size(cells[0] * side, cells[1] * side);
  const Array placed = map.to(job.device_for(map, 18 * static_cast<double>(side * side), sampling_operations));
  job.save(join_cube(equirectangular_to_cube(placed, side, {.antialias = !invocation.has("--no-antialias")}), layout));
  return ExitCode::success;
}

StereoMode chosen_mode(const Invocation& invocation) {
  return static_cast<StereoMode>(choice_option(invocation, "--mode", stereo_words).value_or(0));
}

ExitCode run_stereo(const Invocation& invocation) {
  const StereoMode mode = chosen_mode(invocation);
  const PictureJob job(invocation, invocation.value("OUT"));
  const std::vector<Array> views = job.load_all({invocation.value("LEFT"), invocation.value("RIGHT")});
  const Device device = job.device_for(views[0], static_cast<double>(views[0].size()), 1);
  job.save(combine_stereo(views[0].to(device), views[1].to(device), mode));
  return ExitCode::success;
}

ExitCode run_volume(const Invocation& invocation) {
  const StereoMode mode = chosen_mode(invocation);
  VolumeView view{.angle = number_option(invocation, "--angle").value_or(0)};
  if (const auto spacing = numbers_option(invocation, "--spacing", "D,H,W", ',')) {
    std::ranges::copy(*spacing, view.spacing.begin());
  }
  const double separation = number_option(invocation, "--separation").value_or(6);
  const std::optional<int64_t> width = whole_option(invocation, "--width", 1, 1 << 20);
  const PictureJob job(invocation, invocation.value("OUT"));
  if (image_format_from_name(invocation.value("IN"))) throw UsageError("the volume must be a .npy file");
  const Array volume = job.load(invocation.value("IN"));

  Shape shape;
  // A dry run finds the size of a view without making one.
  estimate_work([&](const Device& dry) {
    shape = max_intensity_pair(zeros(volume.shape(), DType::f32, dry), separation, view).left.shape();
  });
  const int64_t height = width ? std::max<int64_t>((shape[0] * *width + shape[1] / 2) / shape[1], 1) : shape[0];
  job.check_size(height, width.value_or(shape[1]));

  const Device device = job.device_for(volume, static_cast<double>(volume.size()), 4 * sampling_operations);
  const StereoPair pair = max_intensity_pair(volume.to(device), separation, view);
  const auto sized = [&](const Array& one) { return resize(one, height, width.value_or(shape[1])); };
  const Array result = eval(combine_stereo(sized(pair.left), sized(pair.right), mode));
  const Array darkest = min(result);
  job.save(job.writes_array() ? result : where(result > darkest, (result - darkest) / (max(result) - darkest), 0));
  return ExitCode::success;
}

}  // namespace

std::vector<Command> image_view_commands() {
  const Option mode{value, "--mode", "Default: anaglyph, for red-cyan glasses", stereo_words};
  const Option no_antialias{flag, "--no-antialias", "Take one sample a pixel, however fine the input is"};
  return {
      {.name = "image unwrap",
       .summary = "Turn a cube map or a mirror ball into an equirectangular map",
       .options = with_picture_options(
           {{positional_list, "FILES", "IN and OUT; or a cube's six faces, and OUT"},
            {value, "--from", "What the input shows. Required", "cube|ball"},
            {value, "--width", "Even. Default: four faces, or two diameters", "W"},
            {value, "--circle", "The ball's centre and radius in pixels. Default: as large as fits", "X,Y,R"},
            {flag, "--mirror", "Undo the ball's reflection, so that lettering in a photograph reads properly"},
            no_antialias}),
       .examples = {"isobit image unwrap cube.png map.png --from cube --width 1024",
                    "isobit image unwrap photo.jpg map.png --from ball --circle 320,200,150 --mirror"},
       .notes = "One picture of a cube is a strip, a 3x2 grid or a cross; its proportions tell which.\n"
                "Six files come as +X -X +Y -Y +Z -Z, or in any order if named posx, negx, ... or px, nx, ...",
       .run = run_unwrap},
      {.name = "image cube",
       .summary = "Turn an equirectangular map into a cube map",
       .options = with_picture_options({picture_input(),
                                        picture_output(),
                                        {value, "--side", "Of a face. Default: a quarter of the map's width", "N"},
                                        {value, "--layout", "Default: vertical-strip", cube_layout_words},
                                        no_antialias}),
       .examples = {"isobit image cube map.png cross.png --side 256 --layout horizontal-cross"},
       .run = run_cube},
      {.name = "image stereo",
       .summary = "Join a left and a right view into a stereo picture",
       .options = with_picture_options({{positional, "LEFT", "A PNG, JPEG or .npy file"},
                                        {positional, "RIGHT", "One of the same size and kind"},
                                        picture_output(),
                                        mode}),
       .examples = {"isobit image stereo left.png right.png both.png --mode side-by-side"},
       .run = run_stereo},
      {.name = "image volume",
       .summary = "Show a volume as a stereo pair of maximum-intensity views",
       .options = with_picture_options(
           {{positional, "IN", "A .npy file of (depth, height, width)"},
            picture_output(),
            mode,
            {value, "--angle", "Degrees by which the viewer has moved to the right. Default: 0", "A"},
            {value, "--separation", "Degrees between the two views. Default: 6", "S"},
            {value, "--spacing", "A voxel's size along each axis. Default: 1,1,1", "D,H,W"},
            {value, "--width", "Of each view. Default: a pixel for each voxel", "W"}}),
       .examples = {"isobit image volume head.npy head.png --angle 30 --width 512"},
       .notes = "A picture runs from the darkest value in view to the brightest. A .npy output keeps the values.",
       .run = run_volume},
  };
}

}  // namespace isobit::cli
