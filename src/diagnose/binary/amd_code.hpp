#pragma once

#include <optional>
#include <string_view>

#include "diagnose/binary/elf.hpp"
#include "diagnose/binary/gpu_code.hpp"

// HIP's code objects, and the bundles in which Clang packs one for each target.

namespace isobit::diagnose {

GpuTarget amd_code_target(const ElfFile& code_object);
/// An object built with -fgpu-rdc has a section for each target, named after it.
std::optional<GpuTarget> offload_section_target(std::string_view section_name);

bool is_offload_bundle(const Bytes& file);
/// Visits each of the bundles that lie end to end in `bytes`. Throws `IoError` for damage.
void visit_offload_bundles(const Bytes& bytes, const ModuleVisitor& visit, std::vector<std::string>& not_checked);

}  // namespace isobit::diagnose
