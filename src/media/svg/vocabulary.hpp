#pragma once

#include <string_view>

// The names that can show in a picture of shapes. Every renderer ignores other attributes and properties, or uses them
// only for text, images and filters, which are refused themselves.

namespace isobit::svg {

/// A property that an attribute can set too.
bool is_presentation_attribute(std::string_view name);
bool is_property_of_css_alone(std::string_view name);
bool is_inherited(std::string_view property);

bool is_shape(std::string_view element);
/// An element that draws where it stands, or holds those that do.
bool is_graphic(std::string_view element);
bool is_animation(std::string_view element);
/// An element that draws nothing where it stands.
bool is_inert_element(std::string_view name);

}  // namespace isobit::svg
