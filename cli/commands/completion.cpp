#include "commands/completion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

namespace isobit::cli {
namespace {

using Kind = Option::Kind;

/// What to offer for an argument.
struct Offer {
  enum class Source : std::uint8_t { nothing, words, files, folders };

  Source source = Source::nothing;
  std::string words = {};
};

/// Goes by what the help calls the value.
Offer offer_for(const Option& option) {
  using enum Offer::Source;
  const std::string& label = option.kind == Kind::value ? option.value_name : option.name;
  if (label == "DEVICE") return {words, "cpu cuda opencl"};
  if (label == "SHELL") return {words, "bash zsh fish"};
  if (label == "DIR") return {folders};
  if (label == "EXPR" || label == "SQL") return {nothing};
  const bool names_a_file = label.starts_with("FILE") || label.starts_with("OUT") || label.starts_with("PATH");
  return {option.kind != Kind::value || names_a_file ? files : nothing};
}

bool is_positional(const Option& option) {
  return option.kind == Kind::positional || option.kind == Kind::positional_list;
}

/// For the shells that do not count positions: the offer for a command's last positional argument, unless that is none.
Offer positional_offer(const Command& command) {
  Offer offer;
  for (const Option& option : command.options) {
    if (is_positional(option) && offer_for(option).source != Offer::Source::nothing) offer = offer_for(option);
  }
  return offer;
}

std::vector<std::string> spellings(const Option& option) {
  if (option.short_name.empty()) return {option.name};
  return {option.name, option.short_name};
}

std::string escaped(std::string_view text, std::string_view specials) {
  std::string result;
  for (const char c : text) {
    if (specials.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

/// As one word for bash or zsh.
std::string shell_word(std::string_view text) {
  std::string result = "'";
  for (const char c : text) result += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return result + "'";
}

std::string bash_action(const Offer& offer) {
  switch (offer.source) {
    case Offer::Source::words: return "words=" + shell_word(offer.words);
    case Offer::Source::files: return "paths=default";
    case Offer::Source::folders: return "paths=dirnames";
    case Offer::Source::nothing: break;
  }
  return ":";
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += command.name + ' ';
    std::string flags;
    for (const Option& option : command.options) {
      if (!is_positional(option)) flags += option.name + ' ';
      if (option.kind != Kind::value) continue;
      for (const std::string& spelling : spellings(option)) {
        cases += fmt::format("    '{} {} '*) {} ;;\n", command.name, spelling, bash_action(offer_for(option)));
      }
    }
    cases += fmt::format("    '{} '*' -'*) words='{}--help' ;;\n", command.name, flags);
    cases += fmt::format("    '{} '*) {} ;;\n", command.name, bash_action(positional_offer(command)));
  }
  return fmt::format(R"script(_isobit() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words='' paths=''
  # Bash makes a word of the = in --device=cpu.
  if [[ $current == = ]]; then current=''; elif [[ $previous == = ]]; then previous=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  if ((COMP_CWORD == 1)); then words='{}--help --version'; else
  case "${{COMP_WORDS[1]}} ${{previous// /}} ${{current:0:1}}" in
{}  esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ -n $paths ]]; then compopt -o "$paths"; fi
}}
complete -F _isobit isobit
)script",
                     names, cases);
}

std::string zsh_action(const Option& option) {
  const Offer offer = offer_for(option);
  switch (offer.source) {
    case Offer::Source::words: return "(" + offer.words + ")";
    case Offer::Source::files: return option.value_name.starts_with("NAME=") ? "{compset -P 1 '*='; _files}" : "_files";
    case Offer::Source::folders: return "_files -/";
    case Offer::Source::nothing: break;
  }
  return " ";
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += fmt::format("    {}\n", shell_word(command.name + ':' + command.summary));
    std::vector<std::string> specs{"'--help[Print help]'"};
    for (const Option& option : command.options) {
      const std::string help = escaped(option.help, "[]:\\$`");
      if (is_positional(option)) {
        specs.push_back(shell_word(
            fmt::format("{}:{}:{}", option.kind == Kind::positional ? "" : "*", option.name, zsh_action(option))));
        continue;
      }
      for (const std::string& spelling : spellings(option)) {
        specs.push_back(shell_word(option.kind == Kind::flag
                                       ? fmt::format("{}[{}]", spelling, help)
                                       : fmt::format("{}{}[{}]:{}:{}", spelling, spelling == option.name ? "=" : "",
                                                     help, escaped(option.value_name, ":"), zsh_action(option))));
      }
    }
    cases += fmt::format("    {}) _arguments {} ;;\n", command.name, fmt::join(specs, " \\\n      "));
  }
  return fmt::format(R"script(#compdef isobit
_isobit() {{
  local -a names=(
{}  )
  if ((CURRENT == 2)); then
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
# The file is either loaded as the function's body, or sourced.
if [[ $funcstack[1] == _isobit ]]; then _isobit "$@"; else compdef _isobit isobit; fi
)script",
                     names, cases);
}

std::string fish_action(const Offer& offer) {
  switch (offer.source) {
    case Offer::Source::words: return fmt::format(" -f -a '{}'", offer.words);
    case Offer::Source::files: return " -F";
    case Offer::Source::folders: return " -f -a '(__fish_complete_directories)'";
    case Offer::Source::nothing: break;
  }
  return " -f";
}

std::string fish_script(const std::vector<Command>& commands) {
  std::string script = "complete -c isobit -f -l help\ncomplete -c isobit -n __fish_use_subcommand -l version\n";
  for (const Command& command : commands) {
    script += fmt::format("complete -c isobit -n __fish_use_subcommand -a {} -d '{}'\n", command.name,
                          escaped(command.summary, "'\\"));
    const std::string start = fmt::format("complete -c isobit -n 'contains -- {} (commandline -opc)[2]'", command.name);
    script += start + fish_action(positional_offer(command)) + '\n';
    for (const Option& option : command.options) {
      if (is_positional(option)) continue;
      script += fmt::format("{} -l {}{}{} -d '{}'\n", start, option.name.substr(2),
                            option.short_name.empty() ? "" : " -s " + option.short_name.substr(1),
                            option.kind == Kind::value ? " -r" + fish_action(offer_for(option)) : "",
                            escaped(option.help, "'\\"));
    }
  }
  return script;
}

}  // namespace

Command completion_command(std::vector<Command> (*all_commands)()) {
  const auto run = [all_commands](const Invocation& invocation) {
    const std::map<std::string, std::string (*)(const std::vector<Command>&)> writers{
        {"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
    const auto writer = writers.find(invocation.value("SHELL"));
    if (writer == writers.end()) {
      throw UsageError(fmt::format("the shell must be bash, zsh or fish, not '{}'", invocation.value("SHELL")));
    }
    std::cout << writer->second(all_commands());
    return ExitCode::success;
  };
  return {
      .name = "completion",
      .summary = "Print a script that completes commands and options in a shell",
      .options = {{Kind::positional, "SHELL", "bash, zsh or fish"}},
      .examples = {"isobit completion bash > ~/.local/share/bash-completion/completions/isobit",
                   "isobit completion fish > ~/.config/fish/completions/isobit.fish"},
      .notes = "'cmake --install' and the packages install all three.",
      .run = run,
  };
}

}  // namespace isobit::cli
