#pragma once

#include <map>
#include <variant>

#include "media/svg/copies.hpp"
#include "media/svg/gradients.hpp"
#include "paths/box.hpp"
#include "paths/vertices.hpp"

namespace isobit::svg {

/// Builds the scene by a walk of the document. scene_reader.cpp has the structure, shapes.cpp the painting, and
/// effects.cpp the clips, masks and markers.
class SceneReader {
 public:
  enum class Job : std::uint8_t { build, count_points, measure };

  /// `size` is the picture's.
  SceneReader(Document& document, Cascade& cascade, CopyLimit& limit, paths::Point size, Job job);

  /// Returns the box of the shapes, if the job is to measure them.
  paths::Box read();
  [[nodiscard]] paths::Scene take_scene() { return std::move(scene_); }

 private:
  /// The `use` or the marked shape whose paints its content may ask for.
  struct Context {
    const Style& style;
    const Context* outer;
  };

  /// What an element is drawn in, beside its parent's style.
  struct Place {
    paths::Point viewport;
    /// Reads the `use` that refers to the element itself, if one does.
    const ValueReader* user = nullptr;
    const Context* context = nullptr;
    int depth = 0;
    /// The copies that markers make of it.
    double repeats = 1;
    bool is_copy = false;
    bool in_clip = false;
    bool in_text = false;
    bool is_transparent = false;
    bool needs_box = false;
  };

  using Brush = std::variant<paths::Color, paths::Gradient>;

  // Those that return a box give that of the shapes, if the place needs it. `add` gives it in the parent's units.
  paths::Box add(Element element, const Style& parent, Place place);
  paths::Box add_children(Element element, const Style& style, const Place& place);
  paths::Box add_content(std::string_view name, const ValueReader& values, const Style& style, const Place& place);
  paths::Box add_used(const ValueReader& values, const Style& style, Place place);
  paths::Box add_viewport(const ValueReader& values, const Style& style, Place place);
  [[nodiscard]] bool is_drawn(Element element, std::string_view name, const Place& place);
  void note_text(pugi::xml_node text, const Style& style, const Place& place);

  paths::Box add_shape(std::string_view name, const ValueReader& values, const Style& style, const Place& place,
                       double opacity);
  void count_shape(std::string_view name, const ValueReader& values, const Style& style, const Place& place);
  std::optional<Brush> brush_for(Part part, const paths::Path& path, const Style& style, const Place& place,
                                 double opacity);

  void add_effects(const Style& style, const paths::Box& box, const Place& place);
  void add_clip(Element clip, const paths::Box& box, Place place);
  void add_mask(Element mask, const paths::Box& box, Place place);
  void add_markers(const ValueReader& shape, const Style& style, Place place);
  void add_marker(Element marker, std::span<const paths::Vertex> vertices, bool is_start, double pen_width,
                  Place place);

  Document& document_;
  Cascade& cascade_;
  CopyLimit& limit_;
  Job job_;
  paths::Point size_;
  Styles styles_;
  Gradients gradients_;
  paths::Scene scene_;
  std::vector<Element> open_markers_;
  /// In a count, all so far; else those that copies have added.
  std::int64_t points_ = 0;
  std::map<Element, std::int64_t> points_of_shape_;
};

}  // namespace isobit::svg
