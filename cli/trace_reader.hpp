#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "inputs.hpp"
#include "json_report.hpp"

// The traces of `python -m isobit.torch --record`, whose form docs/traces.md gives.

namespace isobit::cli {

struct TraceHeader {
  std::string kernels;
  std::string torch;
  std::string isobit;
};

struct TracedInput {
  std::string name;
  std::string kind;  ///< "tensor", "number" or "random".
  std::string value;

  bool operator==(const TracedInput&) const = default;
};

struct TracedOperation {
  std::string name;
  std::uint64_t step = 0;
  std::string module;
  std::string line;
  std::string backward;
  std::string device;
  std::vector<TracedInput> inputs;
  std::vector<std::string> results;
};

/// Whether the name or the content is that of a trace.
bool is_trace(const InputLocation& location);

/// Holds one line at a time. A file that is foreign, damaged or cut short gives an `IoError` when reading gets there.
class TraceReader {
 public:
  explicit TraceReader(std::string name);

  [[nodiscard]] const TraceHeader& header() const { return header_; }
  /// Nothing at the trace's proper end.
  std::optional<TracedOperation> next();

 private:
  /// Nothing at the end of the file. What is not JSON gives a discarded value.
  std::optional<Json> read_line();
  [[noreturn]] void fail(const std::string& problem) const;

  std::string name_;
  std::ifstream file_;
  std::vector<char> line_;
  TraceHeader header_;
  std::uint64_t operations_ = 0;
};

}  // namespace isobit::cli
