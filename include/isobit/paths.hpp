#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "isobit/array.hpp"

// Vector drawing with the same pixels on every device. x runs right and y down, and angles are in degrees, clockwise.
// A number that is NaN or infinite gives a `ValueError`, as does malformed text. docs/paths.md has the arithmetic.

namespace isobit {
struct DeviceOutlines;
}

namespace isobit::paths {

/// The largest picture.
inline constexpr std::int64_t max_side = 1 << 16;
inline constexpr std::int64_t max_pixels = 1 << 28;
/// The most points in a path, in a scene, and in a scene once its curves and strokes have become lines.
inline constexpr std::int64_t max_points = 1 << 25;
/// The most layers that can lie within each other. A group with an opacity under 1, a clip or a mask is a layer, and
/// its clip or mask is another within it.
inline constexpr int max_layers = 32;
/// The most stops in a gradient.
inline constexpr int max_stops = 1 << 16;

struct Point {
  double x = 0;
  double y = 0;

  bool operator==(const Point&) const = default;
};

/// Takes (x, y) to (a x + c y + e, b x + d y + f), as SVG's `matrix` does.
struct Transform {
  double a = 1;
  double b = 0;
  double c = 0;
  double d = 1;
  double e = 0;
  double f = 0;

  static Transform translate(double x, double y);
  static Transform scale(double x, double y);
  static Transform rotate(double degrees, Point center = {});
  static Transform skew_x(double degrees);
  static Transform skew_y(double degrees);
  /// Reads SVG's syntax: "translate(10 20) rotate(45)".
  static Transform parse(std::string_view text);

  [[nodiscard]] Point apply(Point point) const;

  bool operator==(const Transform&) const = default;
};

/// Applies `inner` first.
Transform operator*(const Transform& outer, const Transform& inner);

/// sRGB with straight alpha, each from 0 to 1.
struct Color {
  double red = 0;
  double green = 0;
  double blue = 0;
  double alpha = 1;

  /// Reads a CSS colour: a name, "#rgb", "#rgba", "#rrggbb", "#rrggbbaa", "rgb(...)" or "hsl(...)".
  static Color parse(std::string_view text);

  bool operator==(const Color&) const = default;
};

struct Stop {
  /// From 0 at a gradient's start to 1 at its end.
  double offset = 0;
  Color color;
};

/// One or more stops, whose offsets never fall. Cheap to copy.
class Stops {
 public:
  Stops(std::vector<Stop> stops);  // NOLINT(google-explicit-constructor)
  Stops(std::initializer_list<Stop> stops) : Stops(std::vector(stops)) {}

  [[nodiscard]] std::span<const Stop> list() const { return *list_; }

 private:
  std::shared_ptr<const std::vector<Stop>> list_;
};

/// How a gradient goes on beyond its ends.
enum class Spread : std::uint8_t { pad, reflect, repeat };

/// Colours that change along a line, or from one circle to another, in the units of the shape that they paint. One with
/// no extent has its last stop's colour.
struct Gradient {
  static Gradient linear(Point start, Point end, Stops stops, Spread spread = Spread::pad);
  /// Change `start` and `start_radius` for a focus other than the centre.
  static Gradient radial(Point center, double radius, Stops stops, Spread spread = Spread::pad);

  Stops stops;
  Spread spread;
  bool is_radial = false;
  /// The ends of the line, or the centres of the circles.
  Point start;
  Point end;
  double start_radius = 0;
  double end_radius = 0;
  /// Applied before the shape's.
  Transform transform;
  double opacity = 1;

 private:
  Gradient(Stops its_stops, Spread its_spread) : stops(std::move(its_stops)), spread(its_spread) {}
};

/// Lines and curves. Each subpath starts with `move_to`, or where the one before it was closed.
class Path {
 public:
  /// Reads SVG path data: "M 10 10 h 80 q 0 40 -40 40 z". An error gives the position of the fault.
  static Path parse(std::string_view data);

  /// With corners rounded by the radii, which are cut to half of the sides. Without `ry`, it is `rx`.
  static Path rect(double x, double y, double width, double height, double rx = 0, std::optional<double> ry = {});
  static Path circle(double cx, double cy, double radius);
  static Path ellipse(double cx, double cy, double rx, double ry);
  static Path polyline(std::span<const Point> points);
  /// A closed polyline.
  static Path polygon(std::span<const Point> points);

  Path& move_to(double x, double y);
  Path& line_to(double x, double y);
  Path& quad_to(double x1, double y1, double x, double y);
  Path& cubic_to(double x1, double y1, double x2, double y2, double x, double y);
  /// SVG's arc: on an ellipse turned by `degrees`, the longer way if `large`, and clockwise if `sweep`. Radii that are
  /// too small grow, and a radius of 0 gives a line.
  Path& arc_to(double rx, double ry, double degrees, bool large, bool sweep, double x, double y);
  Path& close();
  /// Adds the subpaths of another path.
  Path& append(const Path& other, const Transform& transform = {});

  /// A cubic has three points, `close` none, and the others one. Quadratics and arcs are stored as cubics.
  enum class Verb : std::uint8_t { move, line, cubic, close };
  [[nodiscard]] const std::vector<Verb>& verbs() const { return verbs_; }
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

 private:
  [[nodiscard]] Point current(std::string_view caller) const;
  Path& add(std::string_view caller, Verb verb, std::initializer_list<Point> points);

  std::vector<Verb> verbs_;
  std::vector<Point> points_;
  Point start_;
};

enum class FillRule : std::uint8_t { nonzero, evenodd };
enum class LineJoin : std::uint8_t { miter, round, bevel };
enum class LineCap : std::uint8_t { butt, round, square };

/// As in SVG, with its defaults.
struct Stroke {
  double width = 1;
  LineJoin join = LineJoin::miter;
  LineCap cap = LineCap::butt;
  /// A miter that is longer than this many widths becomes a bevel. At least 1.
  double miter_limit = 4;
  /// The lengths of dashes and gaps in turn. None gives a solid line.
  std::vector<double> dashes = {};
  double dash_offset = 0;
  /// Measures the dashes and their offset as if the whole path had this length.
  std::optional<double> path_length = {};
};

/// What of a mask's pixels becomes opacity: their alpha, or that times their brightness.
enum class MaskKind : std::uint8_t { alpha, luminance };

struct SceneItem;

/// What to draw, from back to front, in host memory. Whatever lies outside it is cut off.
class Scene {
 public:
  /// The size is in the scene's own units, which are pixels unless `DrawOptions` scales them.
  Scene(double width, double height);

  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] double height() const { return height_; }
  /// The number of fills and strokes.
  [[nodiscard]] std::int64_t shapes() const { return shapes_; }

  /// Fills each subpath as if it were closed.
  Scene& fill(Path path, const Color& color, FillRule rule = FillRule::nonzero, const Transform& transform = {});
  Scene& fill(Path path, const Gradient& gradient, FillRule rule = FillRule::nonzero, const Transform& transform = {});
  /// The transform applies to the pen as well.
  Scene& stroke(Path path, const Color& color, const Stroke& stroke = {}, const Transform& transform = {});
  Scene& stroke(Path path, const Gradient& gradient, const Stroke& stroke = {}, const Transform& transform = {});
  /// While it is off, the shapes that are added cover just the pixels whose centres they hold. Strokes thinner than a
  /// pixel stay smooth, since they would vanish.
  Scene& antialias(bool on);

  /// What is added until `end_group` is transformed, and drawn as one picture that then gets the opacity.
  Scene& begin_group(double opacity = 1, const Transform& transform = {});
  /// What is added until `end_group` shows only within the path. The transform applies to the path alone.
  Scene& begin_clip(Path path, FillRule rule = FillRule::nonzero, const Transform& transform = {});
  /// What is added until `end_group` is not drawn, but becomes the opacity of all that the open group holds so far.
  Scene& begin_mask(MaskKind kind = MaskKind::alpha);
  Scene& end_group();

  /// For the library's own use. Throws if a group is open.
  [[nodiscard]] std::span<const std::shared_ptr<const SceneItem>> items() const;

 private:
  struct Group {
    Transform transform;
    double opacity = 1;
    std::optional<MaskKind> mask = {};
    std::shared_ptr<const SceneItem> clip = {};
    std::size_t first_item = 0;
    bool is_layer = false;
    /// The layers around it, and the most that have lain within each other inside it.
    int outer_layers = 0;
    int inner_layers = 0;
  };

  std::shared_ptr<const SceneItem> placed(std::string_view caller, SceneItem item);
  Scene& add_shape(std::string_view caller, SceneItem item);
  [[nodiscard]] Group next_group(const Transform& transform) const;
  void make_layer(Group& group);

  double width_;
  double height_;
  std::int64_t shapes_ = 0;
  std::int64_t points_ = 0;
  bool antialiases_ = true;
  std::vector<std::shared_ptr<const SceneItem>> items_;
  std::vector<Group> groups_;
};

struct DrawOptions {
  /// In pixels; 0 leaves it open. The scene keeps its proportions. With one side given, the other follows. With both,
  /// the scene is centred at the largest scale that fits.
  std::int64_t width = 0;
  std::int64_t height = 0;
  Color background = {0, 0, 0, 0};
};

/// The shape of the picture that `draw` would give: (height, width, 4). Throws `ValueError` if it is too large.
Shape picture_shape(const Scene& scene, const DrawOptions& options = {});

/// A scene's outlines on a device, at one size. Cheap to copy, and safe to use from several threads.
class PreparedScene {
 public:
  /// Turns curves and strokes into lines on the host, and uploads them.
  explicit PreparedScene(const Scene& scene, const DrawOptions& options = {},
                         const Device& device = Device::preferred());

  /// Bins, covers and blends on the device. The result is u8 RGBA with straight alpha.
  [[nodiscard]] Array draw() const;

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] Shape shape() const;
  /// The number of lines in the outlines.
  [[nodiscard]] std::int64_t edges() const;

 private:
  Device device_;
  std::shared_ptr<const DeviceOutlines> outlines_;
};

/// Prepares a scene and draws it once.
Array draw(const Scene& scene, const DrawOptions& options = {}, const Device& device = Device::preferred());

}  // namespace isobit::paths
