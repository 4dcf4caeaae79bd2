#include "media/svg/vocabulary.hpp"

#include <unordered_set>

#include "media/svg/css_text.hpp"

namespace isobit::svg {
namespace {

/// For the long lists that every element and attribute meets, where `is_one_of` would take most of the reading's time.
class Names {
 public:
  explicit Names(std::string_view list) {
    while (!list.empty()) names_.insert(take_through(list, " "));
  }
  [[nodiscard]] bool has(std::string_view name) const { return !name.empty() && names_.contains(name); }

 private:
  std::unordered_set<std::string_view> names_;
};

}  // namespace

bool is_inherited(std::string_view property) {
  static const Names names(
      "fill stroke color visibility paint-order fill-opacity fill-rule stroke-width stroke-opacity stroke-linecap "
      "stroke-linejoin stroke-miterlimit stroke-dasharray stroke-dashoffset clip-rule marker-start marker-mid "
      "marker-end shape-rendering color-interpolation font-size font");
  return names.has(property);
}

bool is_presentation_attribute(std::string_view name) {
  static const Names names(
      "transform opacity display overflow clip-path mask mask-type stop-color stop-opacity transform-origin filter "
      "vector-effect clip");
  // Geometry is most of a document, and has short names.
  return name.size() > 3 && name != "font" && (is_inherited(name) || names.has(name));
}

bool is_property_of_css_alone(std::string_view name) {
  static const Names names(
      "font background background-color background-image transform-box mix-blend-mode mask-image -webkit-mask "
      "-webkit-mask-image -webkit-clip-path -webkit-filter mask-mode animation animation-name rotate scale translate "
      "offset-path all d x y cx cy r rx ry width height");
  return names.has(name);
}

bool is_shape(std::string_view element) {
  static const Names names("path rect circle ellipse line polyline polygon");
  return names.has(element);
}

bool is_graphic(std::string_view element) {
  static const Names names("g use svg a switch text flowRoot image foreignObject video iframe canvas mesh");
  return is_shape(element) || names.has(element);
}

bool is_animation(std::string_view element) {
  static const Names names("animate animateColor animateMotion animateTransform set discard");
  return names.has(element);
}

bool is_inert_element(std::string_view name) {
  static const Names names(
      "defs title desc metadata style symbol view linearGradient radialGradient stop pattern clipPath mask marker "
      "filter script font font-face color-profile cursor");
  return is_animation(name) || names.has(name);
}

}  // namespace isobit::svg
