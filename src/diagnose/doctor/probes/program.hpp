#pragma once

#include <string>

#include "diagnose/doctor/facts.hpp"
#include "diagnose/root.hpp"

namespace isobit::doctor {

/// The machine on which a program is to run.
struct Destination {
  const diagnose::Root* root;  ///< Null for a snapshot, which holds no libraries.
  const Environment& environment;
};

/// The file lies under `holder`. Throws `IoError` if it is no readable executable or library.
Program probe_program(const diagnose::Root& holder, const std::string& path, const Destination& destination);
/// Throws `ValueError` if it is not installed under `holder`.
Program probe_python_package(const diagnose::Root& holder, const std::string& name, const Destination& destination);

/// Changes when a program is built anew. Empty if it cannot be read.
std::string fingerprint_of(const diagnose::Root& holder, const std::string& path);

}  // namespace isobit::doctor
