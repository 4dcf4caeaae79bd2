// The conclusions of machine.hpp that concern a program's GPU code.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diagnose/doctor/machine.hpp"
#include "diagnose/doctor/tables.hpp"

namespace isobit::doctor {

GpuCode code_of(const CodeFile& file) {
  GpuCode code;
  code.modules = file.modules;
  return code;
}

Lines targets_of(const CodeFile& file) {
  std::set<GpuTarget> targets;
  for (const GpuModules& modules : file.modules) targets.insert(modules.targets.begin(), modules.targets.end());
  Lines names;
  for (const GpuTarget& target : targets) {
    names.push_back(target.name());
    if (target.ptx_version > 0) names.back() += fmt::format(" (PTX {})", capability_text(target.ptx_version));
  }
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

bool has_code(const CodeFile& file, int vendor) {
  return (vendor == amd_vendor ? fit_on_amd(code_of(file), "") : fit_on_nvidia(code_of(file), {})).modules > 0;
}

bool program_has_code(const Facts& facts, int vendor) {
  return facts.program &&
         std::ranges::any_of(facts.program->code, [&](const CodeFile& file) { return has_code(file, vendor); });
}

bool program_needs_cuda(const Facts& facts) {
  if (!facts.program) return false;
  const Library* driver = program_library(facts, "libcuda.so.1");
  return (driver != nullptr && !driver->at_run_time && !driver->optional) || !facts.program->runtime_version.empty() ||
         program_has_code(facts, nvidia_vendor);
}

}  // namespace isobit::doctor
