#pragma once

#include <string>

#include "diagnose/doctor/facts.hpp"
#include "diagnose/root.hpp"

namespace isobit::doctor {

struct PythonPackage {
  std::string path;
  Lines imported;     ///< The libraries that importing it loads.
  Lines on_demand;    ///< Its other libraries.
  Lines own_folders;  ///< Where it looks for libraries by itself: its own folders, and those of NVIDIA's wheels.
  std::string interpreter_libraries;  ///< The RPATH of conda's Python, which extensions inherit.
  Lines opened_names;                 ///< Those that it is known to put together at run time.
};

/// Finds a package as the `python3` on PATH would, but from files alone. `name` may also be a package's folder. Throws
/// `ValueError` if there is none.
PythonPackage find_python_package(const diagnose::Root& root, const std::string& name);

}  // namespace isobit::doctor
