#pragma once

#include <string>
#include <vector>

#include "command.hpp"

// A command whose name has two words, such as "image blur", belongs to the group that its first word names.

namespace isobit::cli {

/// What can be typed at one place: a command's only word or its second, or a group's name.
struct CommandWord {
  std::string word;
  std::string summary;
  /// Null for a group.
  const Command* command;
};

/// The words that may follow `group`; for an empty one, those that may come first.
std::vector<CommandWord> words_after(const std::vector<Command>& commands, const std::string& group);

}  // namespace isobit::cli
