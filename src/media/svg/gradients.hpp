#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "media/svg/style.hpp"

namespace isobit::svg {

struct GradientServer {
  /// Nothing if it has no stops, and so paints nothing.
  std::optional<paths::Gradient> gradient;
  /// Whether its unit square is the box of the shape that it paints.
  bool fits_box = true;
};

/// Reads each gradient element once, with what it takes over from others by `href`.
class Gradients {
 public:
  Gradients(Document& document, Styles& styles) : document_(document), styles_(styles) {}

  const GradientServer& read(Element element, paths::Point viewport);

 private:
  std::vector<Element> chain_from(Element element);
  GradientServer read_chain(std::span<const Element> chain, paths::Point viewport);
  const std::optional<paths::Stops>& stops_in(Element element);

  Document& document_;
  Styles& styles_;
  std::map<std::tuple<Element, double, double>, GradientServer> servers_;
  std::map<Element, std::optional<paths::Stops>> stops_;
};

}  // namespace isobit::svg
