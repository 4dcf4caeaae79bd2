#include "profiling.hpp"

#include <algorithm>
#include <array>
#include <iostream>

#include "file_arguments.hpp"
#include "inputs.hpp"
#include "isobit/error.hpp"
#include "isobit/profile.hpp"
#include "messages.hpp"

namespace isobit::cli {
namespace {

bool computes(const Command& command) {
  constexpr std::array<std::string_view, 5> on_cpu_alone{"diff", "stats", "pack", "unpack", "info"};
  return std::ranges::count(command.options, "--device", &Option::name) > 0 ||
         std::ranges::count(on_cpu_alone, command.name) > 0;
}

/// The trace is written last, so it would replace any file that the command reads or writes.
void check_trace_name(const std::vector<Option>& options, const Invocation& invocation) {
  namespace fs = std::filesystem;
  const fs::path trace = invocation.value("--trace");
  std::error_code ignored;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  for (const Option& option : options) {
    const bool names_a_file = option.kind == Option::Kind::positional || option.kind == Option::Kind::positional_list ||
                              option.value_name == "FILE" || option.value_name.starts_with("OUT");
    if (!names_a_file || option.name == "--trace") continue;
    for (const std::string& argument : invocation.values(option.name)) {
      const std::size_t start = option.value_name.starts_with("NAME=") ? argument.find('=') + 1 : 0;
      const fs::path file = input_path(locate_input(argument.substr(start)).file);
      refuse_to_replace(file, trace);
      if (!fs::exists(trace, ignored) && !trace.empty() && resolved(file) == resolved(trace)) {
        throw IoError(trace.native() + ": the trace would replace the output; give it another name");
      }
    }
  }
}

ExitCode run_profiled(const std::string& name, const std::function<ExitCode(const Invocation&)>& run,
                      const Invocation& invocation) {
  const bool prints = invocation.has("--profile");
  const bool traces = invocation.has("--trace");
  if (!prints && !traces) return run(invocation);

  Profiler profiler({.measure_bandwidth = prints, .max_spans = traces ? ProfileOptions().max_spans : 0});
  const ExitCode code = [&] {
    const ProfileRange range("isobit " + name);
    return run(invocation);
  }();
  const Profile profile = profiler.stop();
  if (prints) std::cerr << to_string(profile) << '\n';
  if (traces) save_trace(invocation.value("--trace"), profile);
  if (traces && profile.dropped_spans > 0) {
    print_message("the trace is full, and lacks the last " + std::to_string(profile.dropped_spans) + " spans");
  }
  return code;
}

}  // namespace

std::vector<Command> with_profiling(std::vector<Command> commands) {
  for (Command& command : commands) {
    if (!computes(command)) continue;
    command.options.push_back({Option::Kind::flag, "--profile", "Say on standard error where the time went"});
    command.options.push_back({Option::Kind::value, "--trace", "Write a timeline that Perfetto opens", "OUT.json"});
    command.run = [name = command.name, options = command.options,
                   run = std::move(command.run)](const Invocation& invocation) {
      if (invocation.has("--trace")) check_trace_name(options, invocation);
      return run_profiled(name, run, invocation);
    };
  }
  return commands;
}

}  // namespace isobit::cli
