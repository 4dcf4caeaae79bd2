#pragma once

#include <cstdlib>
#include <string>

namespace isobit {

/// The variable's value; empty if it is unset.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace isobit
