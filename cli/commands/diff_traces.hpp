#pragma once

#include <string>

#include "command.hpp"

namespace isobit::cli {

/// Reports the first operation whose results differ, and reads no further.
ExitCode diff_traces(const std::string& a_name, const std::string& b_name, bool as_json);

}  // namespace isobit::cli
