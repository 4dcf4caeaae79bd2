#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "diagnose/binary/elf.hpp"
#include "diagnose/binary/gpu_code.hpp"
#include "isobit/occupancy.hpp"

namespace isobit::diagnose {

/// For a name such as "sm_90a".
std::optional<GpuTarget> nvidia_target_named(std::string_view name);

/// These throw `IoError` for damage.
GpuTarget cubin_target(const ElfFile& cubin);
std::vector<CompiledKernel> cubin_kernels(const ElfFile& cubin);

/// Whether the image is a cubin or PTX with neither code nor variables.
bool is_empty_image(const StoredImage& image);

}  // namespace isobit::diagnose
