#include "diagnose/doctor/explain.hpp"

#include "diagnose/doctor/known_errors.hpp"
#include "diagnose/doctor/rules/rule.hpp"
#include "diagnose/doctor/tables.hpp"

namespace isobit::doctor {
namespace {

bool lists(std::string_view list, std::string_view item) { return std::ranges::count(split(list, "|"), item) > 0; }

/// A number that stands alone, or after a word that makes it a code: other numbers are lines, sizes and versions.
Lines codes_in(const std::string& text) {
  Lines tokens = split(text, " :=()[],'\"#");
  std::erase(tokens, "");
  Lines codes;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool announced =
        i > 0 && lists("error|code|status|returned|cuinit|cuda|nvml|result|cudaerror", tokens[i - 1]);
    if (tokens.size() == 1 || announced) codes.push_back((contains(text, "nvml") ? "nvml " : "") + tokens[i]);
  }
  return codes;
}

const KnownError* recognise(const std::string& message) {
  // So that CUDA_ERROR_NO_DEVICE and cudaErrorNoDevice read alike, and a message may be wrapped.
  const std::string text = join(words(replace_all(lower_case(message), "_", "")), " ");
  for (const KnownError& known : known_errors()) {
    const Lines phrases = split(known.phrases, "|");
    if (std::ranges::any_of(phrases, [&](const std::string& phrase) { return contains(text, phrase); })) return &known;
  }
  for (const std::string& code : codes_in(text)) {
    for (const KnownError& known : known_errors()) {
      if (lists(known.codes, code)) return &known;
    }
  }
  return nullptr;
}

/// What the message's own numbers say: an Xid's meaning, or the toolkits that know an architecture.
Lines details(const std::string& message, const Facts& facts) {
  const std::string text = lower_case(message);
  Lines lines;
  const std::string report = after(text, "xid");
  if (const XidMeaning* xid = xid_meaning(leading_int(report.starts_with('(') ? after(report, "):") : report))) {
    lines.push_back(fmt::format("Xid {}: {}", xid->xid, xid->meaning));
  }
  const int capability = std::max(leading_int(after(text, "compute_")), leading_int(after(text, "sm_")));
  const ToolkitRange* range = toolkits_for(capability);
  if (range == nullptr || !contains(text, "architecture")) return lines;
  lines.push_back(fmt::format("compute_{} is known to CUDA {} {}", capability, range->first.release_text(),
                              range->last ? "to " + range->last.release_text() : "and later"));
  for (const Toolkit& toolkit : facts.toolkits) {
    const Version version = Version(toolkit.version).release();
    if (!version) continue;
    const char* verdict = range->last && version > range->last ? "is too new for it" : "knows it";
    lines.push_back(fmt::format("{} is CUDA {}, which {}", toolkit.nvcc, toolkit.version,
                                version < range->first ? "is too old for it" : verdict));
  }
  return lines;
}

bool can_cause(const KnownError& known, const Finding& found) {
  const auto rule = std::ranges::find(all_rules(), found.id, &Rule::id);
  return lists(known.rules, found.id) || (found.severity == Severity::error && (rule->breaks & known.parts) != 0);
}

/// What to do about an error that lies in a program, when none was named.
Lines advice_without_program(const KnownError& known, const Facts& facts, Lines& evidence) {
  const bool concerns_code = contains(known.rules, "no-kernel-image") || contains(known.rules, "ptx-too-new");
  const bool concerns_program = concerns_code || (known.parts & part::linking) != 0 ||
                                contains(known.rules, "driver-too-old") || contains(known.rules, "opencv") ||
                                contains(known.rules, "stub") || contains(known.rules, "code");
  if (facts.program || !concerns_program) return {};
  evidence.emplace_back("no program was named, so the causes that lie in one were not checked");
  if (const Version cuda = driver_cuda_version(facts)) {
    evidence.push_back(fmt::format("driver {} supports CUDA {}", driver_release(facts), cuda.release_text()));
  }
  Lines fix{"Name the program, or give a package with --python:", "$ isobit doctor PROGRAM"};
  for (const Gpu& gpu : concerns_code ? selected_gpus(facts) : std::vector<Gpu>()) {
    const std::string line =
        fmt::format("Code for this GPU is built with -gencode=arch=compute_{0},code=sm_{0}.", gpu.capability);
    if (gpu.capability == 0 || std::ranges::count(fix, line) > 0) continue;
    evidence.push_back(fmt::format("{} is sm_{}", name_of(gpu), gpu.capability));
    fix.insert(fix.begin(), line);
  }
  return fix;
}

}  // namespace

std::vector<Finding> explain(const std::string& text, const Facts& facts, std::vector<Finding> findings) {
  constexpr std::size_t longest_quote = 200;
  const KnownError* known = recognise(text);
  if (known == nullptr) {
    findings.push_back(info("That error is not one that we know, so every finding is shown",
                            {in_quotes(text.substr(0, longest_quote))}));
    findings.back().id = "explanation";
    return findings;
  }

  Lines causes;
  Lines other_errors;
  for (const Finding& found : findings) {
    if (can_cause(*known, found)) causes.push_back(found.id);
    if (!can_cause(*known, found) && found.severity == Severity::error) other_errors.push_back(found.id);
  }
  std::erase_if(findings, [&](const Finding& found) { return !can_cause(*known, found); });

  Lines evidence = details(text, facts);
  evidence.push_back(causes.empty() ? "none of its known causes was found in what could be checked"
                                    : "what fits here: " + join(causes));
  if (!other_errors.empty()) evidence.push_back("a run without --explain also reports " + join(other_errors));
  Lines fix;
  if (findings.empty() || findings.front().severity != Severity::error) {
    fix = advice_without_program(*known, facts, evidence);
    if (fix.empty()) fix.emplace_back(known->otherwise);
  }
  findings.push_back(info(fmt::format("That error means that {}", known->meaning), evidence, fix));
  findings.back().id = "explanation";
  return findings;
}

}  // namespace isobit::doctor
