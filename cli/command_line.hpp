#pragma once

#include <string>
#include <vector>

#include "command.hpp"

namespace isobit::cli {

/// Runs the command that `arguments` names, or prints help or the version. Throws `UsageError`.
ExitCode run_command_line(const std::vector<Command>& commands, std::vector<std::string> arguments);

}  // namespace isobit::cli
