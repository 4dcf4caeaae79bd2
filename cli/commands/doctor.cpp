#include "isobit/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "isobit/print.hpp"
#include "progress_line.hpp"

namespace isobit::cli {
namespace {

void print_json(const doctor::Report& report) {
  using Json = nlohmann::ordered_json;
  Json findings = Json::array();
  for (const doctor::Finding& finding : report.findings) {
    findings.push_back({{"id", finding.id},
                        {"severity", std::string(doctor::name(finding.severity))},
                        {"summary", finding.summary},
                        {"evidence", finding.evidence},
                        {"fix", finding.fix}});
  }
  const Json json{{"findings", findings}, {"not_checked", report.not_checked}};
  // File names need not be UTF-8.
  std::cout << json.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

void print_lines(std::string_view label, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    std::cout << fmt::format("  {:10}{}\n", &line == lines.data() ? label : "", printable(line));
  }
}

void print_text(const doctor::Report& report) {
  for (const doctor::Finding& finding : report.findings) {
    std::cout << fmt::format("{}: {} [{}]\n", doctor::name(finding.severity), printable(finding.summary), finding.id);
    print_lines("evidence:", finding.evidence);
    print_lines("fix:", finding.fix);
    std::cout << '\n';
  }
  if (!report.not_checked.empty()) {
    std::cout << "not checked:\n";
    for (const std::string& line : report.not_checked) std::cout << "  " << printable(line) << '\n';
    std::cout << '\n';
  }
  const auto count = [&](doctor::Severity severity) {
    const auto number = std::ranges::count(report.findings, severity, &doctor::Finding::severity);
    return fmt::format("{} {}{}", number, doctor::name(severity), number == 1 ? "" : "s");
  };
  std::cout << fmt::format("{}, {}{}\n", count(doctor::Severity::error), count(doctor::Severity::warning),
                           report.not_checked.empty() ? "" : " in what could be checked");
}

std::chrono::milliseconds time_limit_from(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds >= 0.001 && seconds <= 86400)) {
    throw UsageError(fmt::format("--time-limit needs seconds, from 0.001 to 86400, not '{}'", text));
  }
  return std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

doctor::Options options_from(const Invocation& invocation) {
  const auto text = [&](const std::string& name) {
    if (!invocation.has(name)) return std::string();
    if (invocation.values(name).size() > 1) throw UsageError(fmt::format("give only one {}", name));
    if (invocation.value(name).empty()) throw UsageError(fmt::format("{} is empty", name));
    return invocation.value(name);
  };
  doctor::Options options{
      .program = text("PROGRAM"), .python_package = text("--python"), .root = text("--root"), .save = text("--save")};
  if (invocation.has("PROGRAM") && invocation.has("--python")) throw UsageError("give either PROGRAM or --python");
  if (invocation.has("--explain")) options.explain = text("--explain");
  if (invocation.has("--time-limit")) options.time_limit = time_limit_from(text("--time-limit"));
  return options;
}

doctor::Report examine(const doctor::Options& options) {
  const ProgressLine progress("examining");
  return doctor::examine(options);
}

ExitCode run_doctor(const Invocation& invocation) {
  const doctor::Options options = options_from(invocation);
  const doctor::Report report = cli::examine(options);
  (invocation.has("--json") ? print_json : print_text)(report);
  return report.has_error() ? ExitCode::failure : ExitCode::success;
}

}  // namespace

Command doctor_command() {
  using Kind = Option::Kind;
  return {
      .name = "doctor",
      .summary = "Say why a GPU or a GPU program does not work, and how to fix it",
      .options = {{Kind::positional_list, "PROGRAM", "An executable or library to check as well. It is never run"},
                  {Kind::value, "--python", "Check an installed Python package, without importing it", "PACKAGE"},
                  {Kind::value, "--explain", "Show only the causes of this error message or code", "TEXT"},
                  {Kind::value, "--save", "Write a snapshot, without user names, host names or secrets", "DIR"},
                  {Kind::value, "--root", "Examine a snapshot, or another machine's files; calls no driver", "DIR"},
                  {Kind::value, "--time-limit", "How long a driver may take to answer. Default: 15", "SECONDS"},
                  json_option()},
      .examples = {"isobit doctor", "isobit doctor ./my_program", "isobit doctor --python torch",
                   "isobit doctor --explain 'no kernel image is available'", "isobit doctor --save snapshot"},
      .notes = "It changes nothing. The exit status is 1 if any finding is an error.",
      .run = run_doctor,
  };
}

}  // namespace isobit::cli
