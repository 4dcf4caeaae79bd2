#pragma once

#include <string>
#include <string_view>

// Each of these takes data that starts at its byte-order mark, and passes over what is not valid.

namespace isobit::pictures {

/// From 1 to 8; 1 if there is none.
int exif_orientation(std::string_view exif);

/// Exif data with the texts alone: title, author, camera and dates. The rest would be stale, as the orientation, or
/// show what a filter was meant to hide, as the thumbnail. Empty if there are none.
std::string exif_texts(std::string_view exif);

/// How many views a JPEG file's multi-picture index lists. Previews and gain maps, which cameras add, do not count.
int count_views(std::string_view index);

}  // namespace isobit::pictures
