#include <mutex>

#include "call.hpp"
#include "isobit/svg.hpp"

namespace isobit::python {
namespace {

using paths::Color;
using paths::Gradient;
using paths::Path;
using paths::Point;
using paths::PreparedScene;
using paths::Scene;
using paths::Transform;
using Numbers = std::vector<double>;
using Text = std::string_view;

/// Calls run without the GIL, so what Python can change needs a lock of its own.
template <class T>
class Shared {
 public:
  explicit Shared(T value) : value_(std::move(value)) {}

  static Handle hold(T value) { return {std::make_shared<Shared>(std::move(value))}; }

  template <class Work>
  static auto with(const Handle& handle, const Work& work) {
    Shared& shared = *handle.as<std::shared_ptr<Shared>>();
    const std::lock_guard lock(shared.mutex_);
    return work(shared.value_);
  }

  template <class Work>
  static Value change(const Handle& handle, const Work& work) {
    with(handle, [&](T& value) { work(value); });
    return {};
  }

  static T copy(const Handle& handle) {
    return with(handle, [](const T& value) { return value; });
  }

 private:
  std::mutex mutex_;
  T value_;
};

using SharedPath = Shared<Path>;
using SharedScene = Shared<Scene>;

Transform transform_of(const Numbers& v) { return {v.at(0), v.at(1), v.at(2), v.at(3), v.at(4), v.at(5)}; }
Color color_of(const Numbers& v) { return {v.at(0), v.at(1), v.at(2), v.at(3)}; }
Value describe(const Transform& t) { return tuple({t.a, t.b, t.c, t.d, t.e, t.f}); }
Value describe(paths::Svg svg) { return tuple({SharedScene::hold(std::move(svg.scene)), svg.warnings}); }

/// Paints with the gradient, if there is one.
template <class Work>
Value paint(const Handle& scene, const Numbers& color, const std::optional<Handle>& gradient, const Work& work) {
  return SharedScene::change(
      scene, [&](Scene& s) { gradient ? work(s, gradient->as<Gradient>()) : work(s, color_of(color)); });
}

void add_values(nb::module_& m) {
  define(m, "parse_color", [](Text text) {
    const Color color = Color::parse(text);
    return tuple({color.red, color.green, color.blue, color.alpha});
  });
  define(m, "parse_transform", [](Text text) { return describe(Transform::parse(text)); });
  define(m, "transform_rotate",
         [](double degrees, double x, double y) { return describe(Transform::rotate(degrees, {x, y})); });
  define(m, "transform_skew", [](double degrees, bool along_x) {
    return describe(along_x ? Transform::skew_x(degrees) : Transform::skew_y(degrees));
  });
  // The circles are x, y and radius, twice. Each stop is an offset and a colour.
  define(m, "new_gradient",
         [](bool is_radial, const Numbers& circles, const Numbers& numbers, int spread, const Numbers& t) {
           std::vector<paths::Stop> stops;
           for (std::size_t k = 0; k + 5 <= numbers.size(); k += 5) {
             stops.push_back({numbers[k], {numbers[k + 1], numbers[k + 2], numbers[k + 3], numbers[k + 4]}});
           }
           const Point start{circles.at(0), circles.at(1)};
           const Point end{circles.at(3), circles.at(4)};
           const auto way = static_cast<paths::Spread>(spread);
           Gradient gradient =
               is_radial ? Gradient::radial(end, circles.at(5), stops, way) : Gradient::linear(start, end, stops, way);
           gradient.start = start;
           gradient.start_radius = circles.at(2);
           gradient.transform = transform_of(t);
           return Handle{gradient};
         });
  define(m, "transform_product", [](const Numbers& outer, const Numbers& inner) {
    return describe(transform_of(outer) * transform_of(inner));
  });
}

void add_paths(nb::module_& m) {
  define(m, "parse_path", [](Text data) { return SharedPath::hold(Path::parse(data)); });
  define(m, "path_rect", [](const Numbers& v) {
    return SharedPath::hold(Path::rect(v.at(0), v.at(1), v.at(2), v.at(3), v.at(4), v.at(5)));
  });
  define(m, "path_circle", [](const Numbers& v) { return SharedPath::hold(Path::circle(v.at(0), v.at(1), v.at(2))); });
  define(m, "path_ellipse",
         [](const Numbers& v) { return SharedPath::hold(Path::ellipse(v.at(0), v.at(1), v.at(2), v.at(3))); });
  define(m, "path_through", [](const Array& rows, bool closed) {
    std::vector<Point> points(rows.size() / 2);
    rows.to_bytes(std::as_writable_bytes(std::span(points)), DType::f64);
    return SharedPath::hold(closed ? Path::polygon(points) : Path::polyline(points));
  });
  // The commands are SVG's.
  define(m, "path_add", [](const Handle& handle, Text command, const Numbers& v) {
    return SharedPath::change(handle, [&](Path& path) {
      if (command == "M") path.move_to(v.at(0), v.at(1));
      if (command == "L") path.line_to(v.at(0), v.at(1));
      if (command == "Q") path.quad_to(v.at(0), v.at(1), v.at(2), v.at(3));
      if (command == "C") path.cubic_to(v.at(0), v.at(1), v.at(2), v.at(3), v.at(4), v.at(5));
      if (command == "A") path.arc_to(v.at(0), v.at(1), v.at(2), v.at(3) != 0, v.at(4) != 0, v.at(5), v.at(6));
      if (command == "Z") path.close();
    });
  });
  define(m, "path_append", [](const Handle& handle, const Handle& other, const Numbers& transform) {
    const Path added = SharedPath::copy(other);
    return SharedPath::change(handle, [&](Path& path) { path.append(added, transform_of(transform)); });
  });
}

void add_scenes(nb::module_& m) {
  define(m, "new_scene", [](double width, double height) { return SharedScene::hold({width, height}); });
  define(m, "parse_svg", [](std::span<const std::byte> text, bool skip_unsupported) {
    return describe(paths::parse_svg({reinterpret_cast<const char*>(text.data()), text.size()}, {skip_unsupported}));
  });
  define(m, "load_svg", [](const std::filesystem::path& file, bool skip_unsupported) {
    return describe(paths::load_svg(file, {skip_unsupported}));
  });
  define(m, "scene_facts", [](const Handle& handle) {
    return SharedScene::with(handle, [](const Scene& s) { return tuple({s.width(), s.height(), s.shapes()}); });
  });
  define(m, "scene_fill",
         [](const Handle& handle, const Handle& path, const Numbers& color, const std::optional<Handle>& gradient,
            int rule, const Numbers& t) {
           return paint(handle, color, gradient, [&](Scene& scene, const auto& brush) {
             scene.fill(SharedPath::copy(path), brush, static_cast<paths::FillRule>(rule), transform_of(t));
           });
         });
  define(m, "scene_stroke",
         [](const Handle& handle, const Handle& path, const Numbers& color, const std::optional<Handle>& gradient,
            double width, int join, int cap, double miter_limit, const Numbers& dashes, double dash_offset,
            std::optional<double> path_length, const Numbers& t) {
           const paths::Stroke stroke{width,
                                      static_cast<paths::LineJoin>(join),
                                      static_cast<paths::LineCap>(cap),
                                      miter_limit,
                                      dashes,
                                      dash_offset,
                                      path_length};
           return paint(handle, color, gradient, [&](Scene& scene, const auto& brush) {
             scene.stroke(SharedPath::copy(path), brush, stroke, transform_of(t));
           });
         });
  define(m, "scene_begin_group", [](const Handle& handle, double opacity, const Numbers& t) {
    return SharedScene::change(handle, [&](Scene& scene) { scene.begin_group(opacity, transform_of(t)); });
  });
  define(m, "scene_begin_clip", [](const Handle& handle, const Handle& path, int rule, const Numbers& t) {
    return SharedScene::change(handle, [&](Scene& scene) {
      scene.begin_clip(SharedPath::copy(path), static_cast<paths::FillRule>(rule), transform_of(t));
    });
  });
  define(m, "scene_begin_mask", [](const Handle& handle, int kind) {
    return SharedScene::change(handle, [&](Scene& scene) { scene.begin_mask(static_cast<paths::MaskKind>(kind)); });
  });
  define(m, "scene_antialias", [](const Handle& handle, bool on) {
    return SharedScene::change(handle, [&](Scene& scene) { scene.antialias(on); });
  });
  define(m, "scene_end_group",
         [](const Handle& handle) { return SharedScene::change(handle, [](Scene& scene) { scene.end_group(); }); });
  define(m, "prepare_scene",
         [](const Handle& handle, std::int64_t width, std::int64_t height, const Numbers& background,
            const Device& device) {
           const PreparedScene prepared = SharedScene::with(handle, [&](const Scene& scene) {
             return PreparedScene(scene, {width, height, color_of(background)}, device);
           });
           return tuple({Handle{prepared}, device.name(), prepared.shape(), prepared.edges()});
         });
  define(m, "draw_prepared", [](const Handle& prepared) { return prepared.as<PreparedScene>().draw(); });
}

}  // namespace

void add_path_functions(nb::module_& module) {
  add_values(module);
  add_paths(module);
  add_scenes(module);
}

}  // namespace isobit::python
