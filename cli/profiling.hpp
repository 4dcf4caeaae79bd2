#pragma once

#include "command.hpp"

namespace isobit::cli {

/// Gives `--profile` and `--trace` to each command that computes: those that take `--device`, and a few that use the
/// CPU alone.
std::vector<Command> with_profiling(std::vector<Command> commands);

}  // namespace isobit::cli
