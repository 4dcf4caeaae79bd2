#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "command.hpp"

// Each gives nothing for an option that is absent, and throws `UsageError` for a value of the wrong form.

namespace isobit::cli {

std::optional<double> number_option(const Invocation& invocation, const std::string& option);

/// From `least` to `most`.
std::optional<std::int64_t> whole_option(const Invocation& invocation, const std::string& option,
                                         std::int64_t least = 1, std::int64_t most = std::int64_t{1} << 53);

/// Finite numbers with `separator` between them. `form` is what the help calls the value, as in "X,Y,R", and has as
/// many separators.
std::optional<std::vector<double>> numbers_option(const Invocation& invocation, const std::string& option,
                                                  std::string_view form, char separator);

/// The position of a word among `choices`, which are written "a|b|c".
std::optional<int> find_choice(std::string_view choices, std::string_view word);

/// The same for an option's value.
std::optional<int> choice_option(const Invocation& invocation, const std::string& option, std::string_view choices);

/// Throws `UsageError` if the option is absent.
void require_option(const Invocation& invocation, const std::string& option);

}  // namespace isobit::cli
