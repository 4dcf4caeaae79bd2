#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "isobit/paths.hpp"
#include "media/svg/document.hpp"
#include "paths/scanner.hpp"

namespace isobit::svg {

/// What a percentage is of: the viewport's width, its height, or its diagonal over the root of 2.
enum class Axis : std::uint8_t { x, y, diagonal };

/// Reads the numbers of one element. A malformed one gives a `ValueError` that names the attribute.
struct ValueReader {
  Document& document;
  Element element;
  /// The size of the nearest viewport, in user units.
  paths::Point viewport;
  FontSize font_size = default_font_size;

  double length(paths::Scanner& scanner, Axis axis) const;
  [[nodiscard]] double length(std::string_view name, std::string_view text, Axis axis) const;
  /// Nothing if it is absent, empty or "auto".
  [[nodiscard]] std::optional<double> length_attribute(const char* name, Axis axis) const;
  /// The same, and refuses a negative one.
  [[nodiscard]] std::optional<double> size_attribute(const char* name, Axis axis) const;
  /// The point that two attributes give; each is 0 if absent.
  [[nodiscard]] paths::Point point_attributes(const char* x, const char* y) const;
  [[nodiscard]] std::vector<double> numbers_attribute(const char* name) const;
};

/// A number or a percentage, held between 0 and 1.
double read_fraction(std::string_view name, std::string_view text);

std::string_view path_data_of(Element path);

/// The outline of a basic shape or a path.
paths::Path read_shape(std::string_view name, const ValueReader& values);

}  // namespace isobit::svg
