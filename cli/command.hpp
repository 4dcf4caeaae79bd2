#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "isobit/device.hpp"

namespace isobit::cli {

enum class ExitCode : std::uint8_t { success = 0, failure = 1, usage = 2 };

/// The command line is wrong in form, as opposed to naming bad input.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  enum class Kind : std::uint8_t { flag, value, positional, positional_list };

  Kind kind;
  std::string name;  ///< "--output", or "EXPR" for a positional argument.
  std::string help;
  std::string value_name = {};
  std::string short_name = {};
};

/// The arguments that a command was given, by `Option::name`.
struct Invocation {
  std::map<std::string, std::vector<std::string>> given;

  [[nodiscard]] bool has(const std::string& name) const { return !given.at(name).empty(); }
  [[nodiscard]] const std::string& value(const std::string& name) const { return given.at(name).at(0); }
  [[nodiscard]] const std::vector<std::string>& values(const std::string& name) const { return given.at(name); }
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::vector<std::string> examples;
  std::string notes = {};  ///< Ends the command's help.
  std::function<ExitCode(const Invocation&)> run;
};

inline Option device_option() {
  return {Option::Kind::value, "--device",
          "cpu, cuda[:N] or opencl[:N]. Default: $ISOBIT_DEVICE, else a GPU, else the CPU", "DEVICE"};
}

inline Device chosen_device(const Invocation& invocation) {
  return invocation.has("--device") ? Device::open(invocation.value("--device")) : Device::preferred();
}

inline Option json_option() { return {Option::Kind::flag, "--json", "Print JSON"}; }

Command eval_command();
Command devices_command();
Command doctor_command();
Command verify_command();
Command diff_command();
Command stats_command();
Command query_command();
Command pack_command();
Command unpack_command();
Command info_command();
Command bench_command();
Command inspect_command();
Command occupancy_command();
Command top_command();
Command displays_command();

}  // namespace isobit::cli
