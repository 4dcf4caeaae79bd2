#pragma once

#include <string>

#include "diagnose/binary/bytes.hpp"
#include "isobit/gpu_code.hpp"

namespace isobit::diagnose {

/// The first `size` bytes of the content, or all of a shorter one. Throws `IoError` for damage. libzstd and liblz4 are
/// opened at run time, since few files need them; a missing one is a `DeviceError`.
std::string decompress(const Bytes& stored, GpuTarget::Compression compression, std::uint64_t size);

}  // namespace isobit::diagnose
