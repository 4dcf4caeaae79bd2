#include "trace_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "file_arguments.hpp"
#include "isobit/error.hpp"

namespace isobit::cli {
namespace {

constexpr int trace_version = 1;
constexpr std::string_view trace_start = R"({"isobit_trace")";
constexpr std::size_t longest_trace_line = std::size_t{1} << 20;

TracedOperation traced_operation(const Json& record) {
  std::vector<TracedInput> inputs;
  for (const Json& input : record.at("inputs")) {
    inputs.push_back({.name = input.at(0), .kind = input.at(1), .value = input.at(2)});
  }
  return {.name = record.at("operator"),
          .step = record.at("step"),
          .module = record.at("module"),
          .line = record.at("line"),
          .backward = record.at("backward"),
          .device = record.at("device"),
          .inputs = std::move(inputs),
          .results = record.at("results")};
}

}  // namespace

bool is_trace(const InputLocation& location) {
  if (location.member || is_numpy(location)) return false;
  // A byte order mark leaves only so much of it.
  return start_of(location.file).find(trace_start.substr(0, 5)) != std::string::npos ||
         location.file.ends_with(".trace") || location.file.ends_with(".trace.gz");
}

TraceReader::TraceReader(std::string name)
    : name_(std::move(name)), file_(input_path(name_), std::ios::binary), line_(longest_trace_line + 1) {
  if (!file_) fail(std::generic_category().message(errno));
  if (start_of(name_).starts_with("\x1f\x8b")) fail("it is compressed; unpack it first");
  const std::optional<Json> first = read_line();
  const std::string_view start(line_.data(), std::min<std::size_t>(file_.gcount(), trace_start.size()));
  if (!first && trace_start.starts_with(start)) fail("it is empty, or cut short in its first line");
  if (!first || !first->contains("isobit_trace")) fail("it is not a trace of `python -m isobit.torch --record`");
  try {
    if (const auto version = first->at("isobit_trace").get<std::int64_t>(); version != trace_version) {
      fail(fmt::format("it is a trace of version {}, and this Isobit reads version {}", version, trace_version));
    }
    header_ = {.kernels = first->at("kernels"), .torch = first->at("torch"), .isobit = first->at("isobit")};
  } catch (const Json::exception&) {
    fail("line 1 is damaged");
  }
}

std::optional<TracedOperation> TraceReader::next() {
  const std::optional<Json> record = read_line();
  if (!record) {
    fail(
        fmt::format("it is cut short after {} operations, in which the traces agree. Its run was killed or is still "
                    "going, or the copy is incomplete",
                    operations_));
  }
  const std::uint64_t line_number = operations_ + 2;
  try {
    const bool is_end = record->contains("operations");
    if (record->at(is_end ? "operations" : "number").get<std::uint64_t>() != operations_) {
      fail(fmt::format("line {} is out of place: lines have been lost or added", line_number));
    }
    if (!is_end) {
      ++operations_;
      return traced_operation(*record);
    }
  } catch (const Json::exception&) {
    fail(fmt::format("line {} is damaged, or longer than {} bytes", line_number, longest_trace_line));
  }
  if (!(file_ >> std::ws).eof()) fail(fmt::format("more follows its end, at line {}", line_number));
  if (operations_ == 0) fail("it holds no operation. Was the work done in another process or thread?");
  return std::nullopt;
}

std::optional<Json> TraceReader::read_line() {
  file_.getline(line_.data(), std::ssize(line_));
  if (file_.bad()) fail(std::generic_category().message(errno));
  const std::string_view text(line_.data(), static_cast<std::size_t>(file_.gcount()) - (file_.good() ? 1 : 0));
  Json record = Json::parse(file_.fail() ? "" : text, nullptr, /*allow_exceptions=*/false);
  if (record.is_discarded() && file_.eof()) return std::nullopt;
  return std::optional<Json>(std::in_place, std::move(record));
}

void TraceReader::fail(const std::string& problem) const { throw IoError(name_ + ": " + problem); }

}  // namespace isobit::cli
