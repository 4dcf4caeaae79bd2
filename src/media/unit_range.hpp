#pragma once

#include <string_view>

#include "isobit/array.hpp"

namespace isobit {

/// Throws `ValueError` for a picture of floats that are not meant to run from 0 to 1, so that clipping would ruin it.
/// The overshoot of a filter passes.
void check_unit_range(std::string_view caller, const Array& picture);

}  // namespace isobit
