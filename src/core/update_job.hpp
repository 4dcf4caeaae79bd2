#pragma once

#include <functional>
#include <span>
#include <vector>

#include "isobit/array.hpp"

namespace isobit {

/// `GuestScope::update_each`, on stored vectors whose memory nothing else reads.
[[nodiscard]] bool update_in_place(const std::function<std::vector<Array>(std::span<const Array>)>& update,
                                   std::span<const std::vector<Array>> members);

}  // namespace isobit
