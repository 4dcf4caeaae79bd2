#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "isobit/dtype.hpp"

namespace isobit {

/// One element as Python spells it: "True", "-3", "1.0", "1e-05", "nan".
std::string element_text(std::span<const std::byte> element, DType dtype);

}  // namespace isobit
