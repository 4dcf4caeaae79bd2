#include "media/svg/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "media/svg/document.hpp"

namespace isobit::svg {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

}  // namespace

bool is_supported_property(std::string_view name) {
  return is_one_of(name,
                   " fill stroke transform opacity color display visibility overflow paint-order fill-opacity fill-rule"
                   " stroke-width stroke-opacity stroke-linecap stroke-linejoin stroke-miterlimit stroke-dasharray"
                   " stroke-dashoffset ");
}

bool is_known_attribute(std::string_view element, std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 11> own_attributes{{
      {"path", " d "},
      {"rect", " x y width height rx ry "},
      {"circle", " cx cy r "},
      {"ellipse", " cx cy rx ry "},
      {"line", " x1 y1 x2 y2 "},
      {"polyline", " points "},
      {"polygon", " points "},
      {"use", " x y width height href "},
      {"svg",
       " x y width height viewBox preserveAspectRatio version baseProfile zoomAndPan contentStyleType"
       " contentScriptType "},
      {"symbol", " x y width height viewBox preserveAspectRatio "},
      {"a", " href target rel download "},
  }};
  for (const auto& [owner, names] : own_attributes) {
    if (owner == element && is_one_of(name, names)) return true;
  }
  // A prefix marks an editor's notes, or a link.
  return is_one_of(name, " id class style xmlns lang role tabindex focusable name title ") ||
         name.find(':') != std::string_view::npos || starts_with_any(name, {"data-", "aria-"});
}

bool is_without_effect(std::string_view name, std::string_view value) {
  if (is_one_of(name, " filter mask clip-path marker marker-start marker-mid marker-end vector-effect ")) {
    return value == "none";
  }
  if (name == "mix-blend-mode") return value == "normal";
  if (name == "shape-rendering") return is_one_of(value, " auto geometricPrecision ");
  if (name == "color-interpolation") return is_one_of(value, " auto sRGB ");
  return starts_with_any(name, {"font", "text-", "stop-", "flood-", "solid-", "-inkscape-"}) ||
         is_one_of(name,
                   " clip-rule cursor pointer-events isolation enable-background image-rendering color-rendering"
                   " color-interpolation-filters lighting-color letter-spacing word-spacing line-height writing-mode"
                   " direction unicode-bidi white-space dominant-baseline alignment-baseline baseline-shift"
                   " shape-padding inline-size ");
}

bool is_inert_element(std::string_view name) {
  // Those from `linearGradient` on are reported where they are used, and those from `script` on by the document.
  return is_one_of(name,
                   " defs title desc metadata style symbol view linearGradient radialGradient pattern clipPath mask"
                   " marker filter script animate animateColor animateMotion animateTransform set discard ");
}

}  // namespace isobit::svg
