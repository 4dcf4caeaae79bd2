#include "commands/diff_traces.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "progress_line.hpp"
#include "report_text.hpp"
#include "trace_reader.hpp"

namespace isobit::cli {
namespace {

/// Where two runs part. One that has ended has no operation.
struct Parting {
  std::uint64_t equal_operations = 0;
  std::optional<TracedOperation> a = std::nullopt;
  std::optional<TracedOperation> b = std::nullopt;

  [[nodiscard]] bool identical() const { return !a && !b; }
};

struct PartingCause {
  std::string_view name;
  std::string_view explanation;
  std::optional<bool> inputs_equal = std::nullopt;
};

/// Inputs alone do not part two runs: the last bit of a Python number mostly leaves a float32 result as it is.
Parting find_parting(TraceReader& a, TraceReader& b) {
  const ProgressLine progress("comparing");
  for (std::uint64_t count = 0;; ++count) {
    Parting here{.equal_operations = count, .a = a.next(), .b = b.next()};
    if (!here.a || !here.b || here.a->name != here.b->name || here.a->results != here.b->results) return here;
  }
}

/// Those of `one` that `other` lacks, or has with another value.
std::vector<TracedInput> inputs_only_in(const TracedOperation& one, const TracedOperation& other) {
  std::vector<TracedInput> inputs = one.inputs;
  std::erase_if(inputs, [&](const TracedInput& input) { return std::ranges::count(other.inputs, input) > 0; });
  return inputs;
}

PartingCause cause_of(const Parting& parting) {
  if (!parting.a) return {"end", "Run A ended here, and B went on."};
  if (!parting.b) return {"end", "Run B ended here, and A went on."};
  const TracedOperation& a = *parting.a;
  const TracedOperation& b = *parting.b;
  if (a.name != b.name)
    return {"path", "The runs called different operators: the program or PyTorch took another path."};
  if (a.inputs == b.inputs) {
    if (!a.name.starts_with("c10d::")) return {"kernel", "Its inputs were equal, so the kernel gave other bits.", true};
    return {"ranks", "Its inputs were equal on this rank. Another rank's differed, or the order of the sum did.", true};
  }
  const auto differs = [&](const std::string& kind) {
    return std::ranges::count(inputs_only_in(a, b), kind, &TracedInput::kind) > 0 ||
           std::ranges::count(inputs_only_in(b, a), kind, &TracedInput::kind) > 0;
  };
  if (differs("tensor")) {
    return {"data",
            "Its inputs differed, though no earlier result did: other data came from a file, NumPy or another process, "
            "or Python chose another slice.",
            false};
  }
  if (differs("number")) return {"number", "Its inputs differed: Python gave it another number or option.", false};
  return {"random", "Its inputs differed: the random generator had another seed or state.", false};
}

Json operation_json(const std::optional<TracedOperation>& operation) {
  if (!operation) return {};
  Json inputs = Json::array();
  for (const auto& [name, kind, value] : operation->inputs) inputs.push_back(Json::array({name, kind, value}));
  return {{"operator", operation->name}, {"step", operation->step},         {"module", operation->module},
          {"line", operation->line},     {"backward", operation->backward}, {"device", operation->device},
          {"inputs", std::move(inputs)}, {"results", operation->results}};
}

void print_parting_json(const Parting& parting, const TraceHeader& a, const TraceHeader& b) {
  const auto header = [](const TraceHeader& run) {
    return Json{{"kernels", run.kernels}, {"torch", run.torch}, {"isobit", run.isobit}};
  };
  Json difference;
  if (!parting.identical()) {
    const PartingCause cause = cause_of(parting);
    difference = {{"cause", cause.name},
                  {"inputs_equal", or_null(cause.inputs_equal)},
                  {"a", operation_json(parting.a)},
                  {"b", operation_json(parting.b)}};
  }
  print_json_report({{"identical", parting.identical()},
                     {"a", header(a)},
                     {"b", header(b)},
                     {"equal_operations", parting.equal_operations},
                     {"first_difference", difference}});
}

/// One row if both runs have the same, and none if that is nothing.
void add_pair(TextRows& rows, const std::string& label, const std::string& a, const std::string& b) {
  if (a != b) {
    rows.push_back({label, "A: " + (a.empty() ? "none" : a)});
    rows.push_back({"", "B: " + (b.empty() ? "none" : b)});
  } else if (!a.empty()) {
    rows.push_back({label, a});
  }
}

void add_values(TextRows& rows, const TracedOperation& a, const TracedOperation& b) {
  const auto value_in = [](const TracedOperation& operation, const std::string& name) {
    const auto found = std::ranges::find(operation.inputs, name, &TracedInput::name);
    return found == operation.inputs.end() ? "" : found->value;
  };
  for (const TracedInput& input : inputs_only_in(a, b)) {
    add_pair(rows, "input " + input.name, input.value, value_in(b, input.name));
  }
  for (const TracedInput& input : inputs_only_in(b, a)) {
    if (value_in(a, input.name).empty()) add_pair(rows, "input " + input.name, "", input.value);
  }
  const auto [in_a, in_b] = std::ranges::mismatch(a.results, b.results);
  add_pair(rows, fmt::format("result {}", in_a - a.results.begin()), in_a == a.results.end() ? "" : *in_a,
           in_b == b.results.end() ? "" : *in_b);
}

void print_parting_text(const Parting& parting, const TraceHeader& a_run, const TraceHeader& b_run) {
  const std::optional<TracedOperation>& either = parting.a ? parting.a : parting.b;
  if (!either) {
    std::cout << fmt::format("identical: {} operations\n", parting.equal_operations);
    return;
  }
  const TracedOperation& a = parting.a.value_or(*either);
  const TracedOperation& b = parting.b.value_or(*either);
  const auto kernels = [](const TraceHeader& run) {
    return (run.kernels == "native" ? "native" : "Isobit " + run.isobit) + ", in PyTorch " + run.torch;
  };
  TextRows rows;
  add_pair(rows, "operator", a.name, b.name);
  add_pair(rows, "step", std::to_string(a.step), std::to_string(b.step));
  add_pair(rows, "module", a.module, b.module);
  add_pair(rows, "backward pass of", a.backward, b.backward);
  add_pair(rows, "line", a.line, b.line);
  add_pair(rows, "device", a.device, b.device);
  add_pair(rows, "kernels", kernels(a_run), kernels(b_run));
  if (parting.a && parting.b && a.name == b.name) add_values(rows, a, b);
  std::cout << fmt::format("the runs part after {} equal operations\n{}{}\n", parting.equal_operations,
                           in_columns(rows, "  "), cause_of(parting).explanation);
}

}  // namespace

ExitCode diff_traces(const std::string& a_name, const std::string& b_name, bool as_json) {
  TraceReader a(a_name);
  TraceReader b(b_name);
  const Parting parting = find_parting(a, b);
  (as_json ? print_parting_json : print_parting_text)(parting, a.header(), b.header());
  return parting.identical() ? ExitCode::success : ExitCode::failure;
}

}  // namespace isobit::cli
