#include "gpu_tools/report.hpp"

#include <fmt/format.h>

#include <charconv>
#include <iostream>

namespace isobit::cli {
namespace {

template <class Number>
std::optional<Number> number_option(const Invocation& invocation, const std::string& name, Number least, Number most,
                                    std::string_view kind) {
  if (!invocation.has(name)) return std::nullopt;
  const std::string& text = invocation.value(name);
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !(value >= least && value <= most)) {
    throw UsageError(fmt::format("{} takes {} from {} to {}, not '{}'", name, kind, least, most, text));
  }
  return value;
}

}  // namespace

void print_json_report(const Json& report, int indent) {
  std::cout << report.dump(indent, ' ', true, Json::error_handler_t::replace) << '\n';
}

std::string root_folder(const Invocation& invocation) {
  if (!invocation.has("--root")) return {};
  if (invocation.value("--root").empty()) throw UsageError("--root needs a folder");
  return invocation.value("--root");
}

std::optional<std::uint64_t> whole_option(const Invocation& invocation, const std::string& name, std::uint64_t least,
                                          std::uint64_t most) {
  return number_option(invocation, name, least, most, "a whole number");
}

std::optional<double> seconds_option(const Invocation& invocation, const std::string& name, double least, double most) {
  return number_option(invocation, name, least, most, "a number of seconds");
}

}  // namespace isobit::cli
