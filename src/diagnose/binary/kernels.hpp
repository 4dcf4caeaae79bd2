#pragma once

#include "diagnose/binary/bytes.hpp"
#include "isobit/occupancy.hpp"

namespace isobit::diagnose {

/// As `read_kernels`, with the names still mangled. Throws `IoError`, without the path.
std::vector<CompiledKernel> kernels_in(const Bytes& file, std::optional<int> capability);

}  // namespace isobit::diagnose
