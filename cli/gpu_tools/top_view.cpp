#include "gpu_tools/top_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "isobit/print.hpp"
#include "report_text.hpp"

namespace isobit::cli {
namespace {

using Value = std::optional<double>;

constexpr std::size_t longest_history = 512;
constexpr int steps = 8;
constexpr std::array<std::string_view, steps + 1> unicode_bars{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr std::array<std::string_view, steps + 1> ascii_bars{" ", "_", ".", ",", "-", "=", "+", "*", "#"};

std::string quantity(Value value, std::string_view unit) {
  return value ? fmt::format("{:.0f}{}", *value, unit) : "n/a";
}

std::string out_of(Value value, Value most, std::string_view unit) {
  if (!most) return quantity(value, unit);
  return fmt::format("{} / {}", quantity(value, ""), quantity(most, unit));
}

Value mebibytes(std::optional<std::uint64_t> bytes) {
  return bytes ? Value(static_cast<double>(*bytes) / 0x1p20) : std::nullopt;
}

struct Gauge {
  std::string_view label;
  std::string_view unit;
  Value (*value)(const GpuReading&);
  Value (*limit)(const GpuReading&);  ///< Null for a scale that ends at 100.

  [[nodiscard]] std::string text(const GpuReading& gpu) const {
    return out_of(value(gpu), limit == nullptr ? Value() : limit(gpu), unit);
  }
};

constexpr std::array<Gauge, 4> gauges{{
    {"load", "%", [](const GpuReading& gpu) { return gpu.load_percent; }, nullptr},
    {"memory", " MiB", [](const GpuReading& gpu) { return mebibytes(gpu.memory_used_bytes); },
     [](const GpuReading& gpu) { return mebibytes(gpu.memory_total_bytes); }},
    {"temperature", " C", [](const GpuReading& gpu) { return gpu.temperature_celsius; }, nullptr},
    {"power", " W", [](const GpuReading& gpu) { return gpu.power_watts; },
     [](const GpuReading& gpu) { return gpu.power_limit_watts; }},
}};

std::string heading(std::size_t index, const GpuReading& gpu) {
  return printable(fmt::format("GPU {}  {}  {}  {}{}{}", index, gpu.name, gpu.bus_id, gpu.driver,
                               gpu.problem.empty() ? "" : ": ", gpu.problem)) +
         '\n';
}

std::string gauges_line(const GpuReading& gpu) {
  std::string line;
  for (const Gauge& gauge : gauges) line += fmt::format("  {} {}", gauge.label, gauge.text(gpu));
  return line + '\n';
}

std::string details_line(const GpuReading& gpu) {
  const auto& reasons = gpu.throttle_reasons;
  const std::string throttled = !reasons           ? "n/a"
                                : reasons->empty() ? "no"
                                                   : fmt::format("{}", fmt::join(*reasons, ", "));
  return fmt::format("  clock {}  memory clock {}  fan {}  throttled {}\n",
                     out_of(gpu.clock_mhz, gpu.max_clock_mhz, " MHz"), quantity(gpu.memory_clock_mhz, " MHz"),
                     gpu.fan_rpm ? quantity(gpu.fan_rpm, " rpm") : quantity(gpu.fan_percent, "%"), throttled);
}

std::string process_table(const std::vector<GpuReading>& gpus) {
  TextRows rows{{"GPU", "PID", "Load", "Memory", "Process"}};
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    if (!gpus[index].processes) {
      rows.push_back({std::to_string(index), "n/a"});
      continue;
    }
    for (const GpuProcess& process : *gpus[index].processes) {
      rows.push_back({std::to_string(index), std::to_string(process.pid), quantity(process.load_percent, "%"),
                      quantity(mebibytes(process.memory_bytes), " MiB"), process.name.empty() ? "n/a" : process.name});
    }
  }
  return rows.size() == 1 ? "No processes use a GPU.\n" : in_columns(rows);
}

/// One row of a bar graph, counted from the bottom. Zero is a thin bar, so that only a missing reading is a gap.
std::string graph_row(const std::vector<Value>& values, double top, int row, int rows, bool unicode) {
  std::string text;
  for (const Value& value : values) {
    const double share = value ? std::clamp(*value / top, 0.0, 1.0) : 0;
    const int height = value ? std::max(1, static_cast<int>(std::lround(share * rows * steps))) : 0;
    text += (unicode ? unicode_bars : ascii_bars).at(std::clamp(height - row * steps, 0, steps));
  }
  return text;
}

}  // namespace

std::string readings_text(const std::vector<GpuReading>& gpus) {
  if (gpus.empty()) return "No GPU was found.\n";
  std::string text;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    text += heading(index, gpus[index]) + gauges_line(gpus[index]) + details_line(gpus[index]) + '\n';
  }
  return text + process_table(gpus);
}

void TopScreen::add(std::vector<GpuReading> gpus) {
  if (!history_.empty() && history_.back().size() != gpus.size()) history_.clear();
  if (!history_.empty()) {
    for (GpuReading& gpu : history_.back()) gpu.processes.reset();
  }
  history_.push_back(std::move(gpus));
  if (history_.size() > longest_history) history_.pop_front();
}

std::string TopScreen::draw(int columns, int rows) const {
  constexpr int label_width = 36;
  constexpr int tallest_graph = 4;
  const std::vector<GpuReading>& gpus = history_.back();
  const std::string processes = process_table(gpus);
  const int process_rows = std::min(static_cast<int>(std::ranges::count(processes, '\n')), rows / 4);
  const int rows_each = (rows - process_rows) / std::max(1, static_cast<int>(gpus.size()));
  // Where four graphs do not fit, only the load has one.
  const int graph_rows = std::min(tallest_graph, (rows_each - 3) / static_cast<int>(gauges.size()));
  const std::size_t width = std::max(columns - label_width - 1, 1);

  std::string text;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    const GpuReading& gpu = gpus[index];
    text += heading(index, gpu);
    for (const Gauge& gauge : gauges) {
      std::vector<Value> values(width - std::min(width, history_.size()));
      for (std::size_t age = width - values.size(); age > 0; --age) {
        values.push_back(gauge.value(history_[history_.size() - age][index]));
      }
      const Value limit = gauge.limit == nullptr ? Value(100) : gauge.limit(gpu);
      const double top = std::max(limit.value_or(std::ranges::max(values).value_or(0)), 1.0);
      const int height = std::max(graph_rows, 1);
      for (int row = height - 1; row >= 0; --row) {
        const std::string label = row == 0 ? fmt::format("  {:12}{}", gauge.label, gauge.text(gpu)) : "";
        text += fmt::format("{:{}}{}\n", label, label_width, graph_row(values, top, row, height, unicode_));
      }
      if (graph_rows < 1) break;
    }
    if (graph_rows < 1) text += gauges_line(gpu);
    if (rows_each >= 4) text += details_line(gpu);
    if (rows_each >= 5) text += '\n';
  }
  return text + processes;
}

}  // namespace isobit::cli
