#pragma once

#include "diagnose/binary/gpu_code.hpp"

namespace isobit::diagnose {

bool is_fatbin(const Bytes& file);
/// Visits each of the fatbins that lie end to end in `bytes`, reading only their headers. Throws `IoError` for damage.
void visit_fatbins(const Bytes& bytes, const ModuleVisitor& visit, std::vector<std::string>& not_checked);

}  // namespace isobit::diagnose
