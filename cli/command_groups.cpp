#include "command_groups.hpp"

#include <algorithm>

namespace isobit::cli {

std::vector<CommandWord> words_after(const std::vector<Command>& commands, const std::string& group) {
  const std::string prefix = group.empty() ? "" : group + ' ';
  std::vector<CommandWord> words;
  for (const Command& command : commands) {
    if (!command.name.starts_with(prefix)) continue;
    const std::string rest = command.name.substr(prefix.size());
    const std::size_t space = rest.find(' ');
    const std::string word = rest.substr(0, space);
    if (space == std::string::npos) {
      words.push_back({word, command.summary, &command});
    } else if (const auto known = std::ranges::find(words, word, &CommandWord::word); known != words.end()) {
      known->summary += ", " + rest.substr(space + 1);
    } else {
      words.push_back({word, "One of " + rest.substr(space + 1), nullptr});
    }
  }
  return words;
}

}  // namespace isobit::cli
