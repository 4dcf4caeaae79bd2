#pragma once

#include <string>
#include <vector>

#include "media/pictures/codecs.hpp"

namespace isobit::pictures {

/// The zlib stream of a PNG file's filtered rows, in consecutive parts. Bands of rows are compressed apart, on all
/// cores. Where they begin depends on the picture alone, and so do the bytes.
std::vector<std::string> compressed_rows(const Raster& raster);

}  // namespace isobit::pictures
