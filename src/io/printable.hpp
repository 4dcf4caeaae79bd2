#pragma once

#include <string>
#include <string_view>

namespace isobit {

/// Text from a file as messages show it: printable, in quotes, and cut short if long.
std::string excerpt(std::string_view text);

}  // namespace isobit
