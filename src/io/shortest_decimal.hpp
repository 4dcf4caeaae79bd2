#pragma once

#include "isobit/dtype.hpp"

namespace isobit {

/// The f64 nearest to the shortest decimal that reads back as `value`. Of several that are as short, the closest.
double shortest_decimal(Float16 value);
double shortest_decimal(BFloat16 value);

}  // namespace isobit
