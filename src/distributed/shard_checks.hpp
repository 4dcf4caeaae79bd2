#pragma once

#include <string_view>

#include "isobit/sharded.hpp"

namespace isobit::distributed {

/// Throws `ValueError` unless both have the same devices and lengths, along axes that broadcasting lines up.
void check_cut_alike(std::string_view caller, const Sharded& a, const Sharded& b);

}  // namespace isobit::distributed
