#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"

// What `inspect`, `occupancy`, `top` and `displays` share.

namespace isobit::cli {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// In ASCII, so that no name can control the terminal. An `indent` of -1 gives one line.
void print_json_report(const Json& report, int indent = 2);

/// Empty without --root.
std::string root_folder(const Invocation& invocation);
/// These throw `UsageError` for text that is not a number in the range.
std::optional<std::uint64_t> whole_option(const Invocation& invocation, const std::string& name, std::uint64_t least,
                                          std::uint64_t most);
std::optional<double> seconds_option(const Invocation& invocation, const std::string& name, double least, double most);

}  // namespace isobit::cli
