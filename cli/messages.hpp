#pragma once

#include <string_view>

namespace isobit::cli {

/// Writes "isobit: " and the message to standard error. Messages quote arguments and files, so each line is made safe
/// for a terminal.
void print_message(std::string_view message);

}  // namespace isobit::cli
