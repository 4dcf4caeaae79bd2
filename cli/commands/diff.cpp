#include <iostream>

#include "command.hpp"
#include "commands/diff_traces.hpp"
#include "csv_options.hpp"
#include "element_report.hpp"
#include "inputs.hpp"
#include "isobit/print.hpp"
#include "language.hpp"
#include "progress_line.hpp"
#include "trace_reader.hpp"

namespace isobit::cli {
namespace {

struct DiffReport {
  Array a;
  Array b;
  /// Absent if the types or shapes differ.
  std::optional<Comparison> elements = std::nullopt;

  [[nodiscard]] bool identical() const { return elements && elements->differing == 0; }
};

DiffReport compare_files(const std::string& a_name, const std::string& b_name, const CsvOptions& csv_options) {
  ProgressLine progress("reading");
  const auto read = [&](const std::string& name) {
    progress.set_activity("reading " + printable(name));
    return load_input(locate_input(name), Device::cpu(), progress.callback(), csv_options);
  };
  DiffReport report{.a = read(a_name), .b = read(b_name)};
  progress.set_activity("comparing");
  if (report.a.dtype() == report.b.dtype() && report.a.shape() == report.b.shape()) {
    report.elements = compare_bits(report.a, report.b);
  }
  return report;
}

void print_diff_json(const DiffReport& report) {
  const auto header = [](const Array& array) {
    return Json{{"dtype", dtype_name(array.dtype())}, {"shape", array.shape()}};
  };
  const std::optional<Comparison>& elements = report.elements;
  const Json json{{"identical", report.identical()},
                  {"a", header(report.a)},
                  {"b", header(report.b)},
                  {"differing", elements ? Json(elements->differing) : Json()},
                  {"nan_mismatches", elements ? Json(elements->nan_mismatches) : Json()},
                  {"max_ulps", elements ? Json(elements->max_ulps) : Json()},
                  {"first_difference", elements ? element_json(elements->first, "a", "b") : Json()}};
  print_json_report(json);
}

std::string description(const Array& array) {
  return fmt::format("{} of shape ({}{})", dtype_name(array.dtype()), fmt::join(array.shape(), ", "),
                     array.ndim() == 1 ? "," : "");
}

void print_diff_text(const DiffReport& report) {
  if (!report.elements) {
    std::cout << fmt::format("not comparable: A is {}, and B is {}\n", description(report.a), description(report.b));
    return;
  }
  const Comparison& elements = *report.elements;
  if (!elements.first) {
    std::cout << fmt::format("identical: {}\n", description(report.a));
    return;
  }
  std::cout << fmt::format("differing elements: {} of {}\n", elements.differing, report.a.size());
  if (elements.nan_mismatches > 0) std::cout << fmt::format("NaN in one only: {}\n", elements.nan_mismatches);
  if (elements.nan_mismatches < elements.differing) {
    std::cout << fmt::format("largest distance: {}{}{}\n", elements.max_ulps, is_float(report.a.dtype()) ? " ULP" : "",
                             elements.max_ulps == 0 ? " (only signs of zeros, or bits of NaNs, differ)" : "");
  }
  std::cout << fmt::format("first at {}\n", element_text(*elements.first, "in A", "in B"));
}

ExitCode run_diff(const Invocation& invocation) {
  const std::string& a = invocation.value("A");
  const std::string& b = invocation.value("B");
  if (locate_input(a).file == "-" && locate_input(b).file == "-") {
    throw UsageError("standard input can be read only once; save it to a file first");
  }
  if (is_trace(locate_input(a)) || is_trace(locate_input(b))) return diff_traces(a, b, invocation.has("--json"));
  const DiffReport report = compare_files(a, b, chosen_csv_options(invocation));
  (invocation.has("--json") ? print_diff_json : print_diff_text)(report);
  return report.identical() ? ExitCode::success : ExitCode::failure;
}

}  // namespace

Command diff_command() {
  return {
      .name = "diff",
      .summary = "Compare the bits of two arrays, or the traces of two PyTorch runs",
      .options = with_csv_options({{Option::Kind::positional, "A",
                                    "A .npy, PNG, JPEG, CSV, .ibt or .trace file, or FILE:MEMBER; - is standard input"},
                                   {Option::Kind::positional, "B", "The array or trace to compare it with"},
                                   json_option()}),
      .examples = {"isobit diff cpu.npy gpu.npy", "isobit diff run1.npz:state run2.npz:state --json"},
      .notes =
          "The exit status is 0 if type, shape and every bit agree, and 1 otherwise. Traces come from "
          "`python -m isobit.torch --record FILE`.",
      .run = run_diff,
  };
}

}  // namespace isobit::cli
