#pragma once

#include <vector>

#include "paths/box.hpp"
#include "paths/scene_item.hpp"

namespace isobit::paths {

/// For each item, the part of `picture` outside which it cannot show, since a mask and its content count only where
/// they overlap. Without that, each small shape under a large clip would cost all of the clip's tiles. Empty for a
/// scene with no mask.
std::vector<Box> windows_of(SceneItems items, const Transform& to_pixels, const Box& picture);

}  // namespace isobit::paths
