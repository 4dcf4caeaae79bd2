#pragma once

#include <vector>

#include "command.hpp"

namespace isobit::cli {

/// Writes its scripts from the table of commands, so that they cannot fall behind it.
Command completion_command(std::vector<Command> (*all_commands)());

}  // namespace isobit::cli
