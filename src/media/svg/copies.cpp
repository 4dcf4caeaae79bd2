#include "media/svg/copies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "media/svg/vocabulary.hpp"

namespace isobit::svg {
namespace {

/// An element counts as this much beyond its attributes, so there are a million copies at most.
constexpr double max_copied_bytes = 256 << 20;
constexpr double bytes_per_element = 256;
/// Plots clip each of their many points to a rectangle, which only doubles their work.
constexpr double free_bytes_per_clip = 3 * bytes_per_element;

double bytes_of(Element element) {
  double bytes = bytes_per_element + static_cast<double>(std::strlen(element.name()));
  for (const pugi::xml_attribute attribute : element.attributes()) {
    bytes += static_cast<double>(16 + std::strlen(attribute.name()) + std::strlen(attribute.value()));
  }
  // Each child is stepped over at each use, even one that is not drawn.
  for (const pugi::xml_node child : element.children()) bytes += 16 + static_cast<double>(std::strlen(child.value()));
  return bytes;
}

}  // namespace

CopyLimit::CopyLimit(Document& document, Cascade& cascade) : document_(document), cascade_(cascade) {
  copied_bytes_ = measure(document.root(), 1, "<use>").copied_bytes;
}

void CopyLimit::add_markers(Element shape, Element marker, double count, double repeats) {
  const Extent extent = measure(marker, 1, "a marker");
  const double bytes = count * (extent.own_bytes + extent.copied_bytes);
  check_bytes(shape, std::max(copied_bytes_ += bytes, bytes * repeats), "a marker");
}

void CopyLimit::check_bytes(Element element, double bytes, std::string_view copier) const {
  if (bytes <= max_copied_bytes) return;
  document_.fail(
      element, fmt::format("{} multiplies the document past the limit of about a million elements or 256 MiB", copier));
}

CopyLimit::Extent CopyLimit::measure(Element element, int depth, std::string_view reached_by) {
  const auto check_depth = [&](int reached) {
    if (reached <= max_depth) return;
    document_.fail(element, fmt::format("with {}, elements are nested more than {} deep", reached_by, max_depth));
  };
  check_depth(depth);
  // Only an element with an id can be reached twice.
  const bool remembered = !element.attribute("id").empty();
  if (remembered) {
    const auto [known, is_new] = measured_.try_emplace(element.internal_object());
    if (!is_new) {
      if (known->second.depth == 0) document_.fail(element, fmt::format("it contains itself through {}", reached_by));
      check_depth(depth + known->second.depth - 1);
      return known->second;
    }
  }
  Extent extent{bytes_of(element), 0, 1};
  const auto add = [&](Element part, std::string_view way, std::optional<double> free_bytes) {
    if (part.empty()) return;
    const Extent inner = measure(part, depth + 1, way);
    if (!free_bytes) extent.own_bytes += inner.own_bytes;
    extent.copied_bytes += inner.copied_bytes + (free_bytes ? inner.own_bytes : 0);
    if (free_bytes && inner.copied_bytes == 0 && inner.own_bytes <= *free_bytes) {
      // It counts when the element itself is copied.
      extent.copied_bytes -= inner.own_bytes;
      extent.own_bytes += inner.own_bytes;
    }
    extent.depth = std::max(extent.depth, inner.depth + 1);
    check_bytes(element, extent.copied_bytes, way);
  };
  for (const Element child : element.children()) {
    if (child.type() == pugi::node_element && !is_inert_element(document_.name_of(child))) add(child, reached_by, {});
  }
  if (document_.name_of(element) == "use") add(document_.find(Document::reference_of(element)), "<use>", 0);
  if (document_.has_clips_or_masks()) {
    for (const auto& [name, value] : cascade_.declarations_of(element)) {
      const Element target = document_.find(url_in(value).reference);
      const std::string_view kind = document_.name_of(target);
      if (name == "clip-path" && kind == "clipPath") add(target, "clip-path", free_bytes_per_clip);
      if (name == "mask" && kind == "mask") add(target, "mask", 0);
    }
  }
  if (remembered) measured_[element.internal_object()] = extent;
  return extent;
}

}  // namespace isobit::svg
