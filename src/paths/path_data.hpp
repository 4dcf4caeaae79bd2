#pragma once

#include <cstdint>
#include <string_view>

#include "paths/vertices.hpp"

namespace isobit::paths {

/// At most the points of `Path::parse(data)`, found without memory for them. Arcs are not counted. Throws likewise.
std::int64_t least_point_count(std::string_view data);

std::vector<Vertex> vertices_of(std::string_view data);

}  // namespace isobit::paths
