#pragma once

#include "media/svg/style.hpp"

namespace isobit::svg {

/// Applies one declaration. They must come in the order of their names, since some build on those before.
void apply_property(const ValueReader& values, std::string_view name, std::string_view value, const Style& parent,
                    Style& style);

}  // namespace isobit::svg
