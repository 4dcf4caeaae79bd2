#pragma once

#include <string_view>

// Which names are acted on, and which could not show in a picture. Any other name gets a warning.

namespace isobit::svg {

bool is_supported_property(std::string_view name);

/// An attribute that the reader uses, or that only describes.
bool is_known_attribute(std::string_view element, std::string_view name);

/// A property or attribute that asks for nothing, or concerns only what gets a warning of its own.
bool is_without_effect(std::string_view name, std::string_view value);

/// An element that draws nothing where it stands.
bool is_inert_element(std::string_view name);

}  // namespace isobit::svg
