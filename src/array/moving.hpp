#pragma once

#include "isobit/array.hpp"

namespace isobit {

/// What `Array::to` does where the target's queue reaches the memory of another GPU. The array is not empty.
Array copy_peer_to_peer(const Array& array, const Device& target);

}  // namespace isobit
