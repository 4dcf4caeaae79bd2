#pragma once

#include <functional>
#include <string>

#include "diagnose/binary/bytes.hpp"

namespace isobit::diagnose {

bool is_archive(const Bytes& file);
/// Visits the members of a static library in GNU's or BSD's format. Throws `IoError` for damage or a thin archive.
void visit_archive(const Bytes& file, const std::function<void(const std::string& name, const Bytes& member)>& visit);

}  // namespace isobit::diagnose
