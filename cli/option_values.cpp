#include "option_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace isobit::cli {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

template <class T>
std::optional<T> parsed(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

[[noreturn]] void refuse(const Invocation& invocation, const std::string& option, std::string_view wanted) {
  throw UsageError(fmt::format("{} takes {}, not '{}'", option, wanted, invocation.value(option)));
}

}  // namespace

std::optional<double> number_option(const Invocation& invocation, const std::string& option) {
  if (!invocation.has(option)) return std::nullopt;
  if (const auto value = parsed<double>(invocation.value(option))) return value;
  refuse(invocation, option, "a finite number");
}

std::optional<std::int64_t> whole_option(const Invocation& invocation, const std::string& option, std::int64_t least,
                                         std::int64_t most) {
  if (!invocation.has(option)) return std::nullopt;
  const auto value = parsed<std::int64_t>(invocation.value(option));
  if (value && *value >= least && *value <= most) return value;
  refuse(invocation, option, fmt::format("a whole number from {} to {}", least, most));
}

std::optional<std::vector<double>> numbers_option(const Invocation& invocation, const std::string& option,
                                                  std::string_view form, char separator) {
  if (!invocation.has(option)) return std::nullopt;
  std::vector<double> values;
  for (const std::string_view part : split(invocation.value(option), separator)) {
    const auto value = parsed<double>(part);
    if (!value) refuse(invocation, option, form);
    values.push_back(*value);
  }
  if (values.size() != split(form, separator).size()) refuse(invocation, option, form);
  return values;
}

std::optional<int> find_choice(std::string_view choices, std::string_view word) {
  const std::vector<std::string_view> words = split(choices, '|');
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) return std::nullopt;
  return static_cast<int>(found - words.begin());
}

std::optional<int> choice_option(const Invocation& invocation, const std::string& option, std::string_view choices) {
  if (!invocation.has(option)) return std::nullopt;
  if (const auto position = find_choice(choices, invocation.value(option))) return position;
  refuse(invocation, option, fmt::format("one of {}", choices));
}

void require_option(const Invocation& invocation, const std::string& option) {
  if (!invocation.has(option)) throw UsageError(option + " is required");
}

}  // namespace isobit::cli
