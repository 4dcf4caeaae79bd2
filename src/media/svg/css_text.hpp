#pragma once

#include <string>
#include <string_view>

// Cutting the text of CSS into its parts.

namespace isobit::svg {

std::string without_comments(std::string_view text);

/// Removes and returns the text before the first of `ends` that is outside quotes and brackets. That one stays.
std::string_view take_until(std::string_view& text, std::string_view ends);
/// The same, and drops the end.
std::string_view take_through(std::string_view& text, std::string_view ends);

std::string_view unquoted(std::string_view text);

struct Url {
  /// Empty if the value does not start with "url(".
  std::string_view reference;
  std::string_view rest;
};
Url url_in(std::string_view value);

}  // namespace isobit::svg
