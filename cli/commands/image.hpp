#pragma once

#include "command.hpp"

namespace isobit::cli {

Option picture_input();
Option picture_output();

/// The commands of `isobit image` for panoramas and stereo.
std::vector<Command> image_view_commands();

}  // namespace isobit::cli
