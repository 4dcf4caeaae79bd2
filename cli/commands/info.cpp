#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "command.hpp"
#include "file_arguments.hpp"
#include "isobit/table.hpp"
#include "json_report.hpp"
#include "progress_line.hpp"
#include "report_text.hpp"

namespace isobit::cli {
namespace {

struct InfoReport {
  Table table;
  std::vector<double> entropies = {};

  [[nodiscard]] double bits_per_row(const TableColumn& column) const {
    return table.rows() > 0 ? 8 * static_cast<double>(column.bytes) / static_cast<double>(table.rows()) : 0;
  }
};

InfoReport examine(const std::string& file) {
  ProgressLine progress("reading " + file);
  InfoReport report{Table::open(input_path(file), Device::cpu(), {.progress = progress.callback()})};
  progress.set_activity("measuring entropy");
  for (const TableColumn& column : report.table.columns()) {
    report.entropies.push_back(report.table.entropy(column.name));
    progress.update(report.entropies.size(), report.table.columns().size());
  }
  return report;
}

void print_info_json(const InfoReport& report) {
  const Table& table = report.table;
  Json columns = Json::array();
  for (std::size_t c = 0; c < table.columns().size(); ++c) {
    const TableColumn& column = table.columns()[c];
    columns.push_back({{"name", column.name},
                       {"type", column_type_name(column.type)},
                       {"missing", column.missing},
                       {"bytes", column.bytes},
                       {"bits_per_row", report.bits_per_row(column)},
                       {"entropy", report.entropies[c]},
                       {"encodings", column.encodings}});
    if (column.type == ColumnType::decimal) columns.back()["scale"] = column.detail.scale;
    if (!column.detail.zone.empty()) columns.back()["zone"] = column.detail.zone;
  }
  print_json_report(
      {{"rows", table.rows()}, {"blocks", table.blocks()}, {"bytes", table.bytes()}, {"columns", columns}});
}

void print_info_text(const InfoReport& report) {
  const Table& table = report.table;
  std::cout << fmt::format("rows: {}\nblocks: {}\nbytes: {}\n\n", table.rows(), table.blocks(), table.bytes());
  std::vector<TextColumn> text{{"column"},         {"type"},          {"missing", true}, {"bytes", true},
                               {"bits/row", true}, {"entropy", true}, {"encoding"}};
  for (std::size_t c = 0; c < table.columns().size(); ++c) {
    const TableColumn& column = table.columns()[c];
    const std::string cells[]{column.name,
                              std::string(column_type_name(column.type)),
                              std::to_string(column.missing),
                              std::to_string(column.bytes),
                              fmt::format("{:.2f}", report.bits_per_row(column)),
                              fmt::format("{:.2f}", report.entropies[c]),
                              fmt::format("{}", fmt::join(column.encodings, ", "))};
    for (std::size_t k = 0; k < text.size(); ++k) text[k].cells.push_back(cells[k]);
  }
  print_columns(std::move(text));
}

ExitCode run_info(const Invocation& invocation) {
  (invocation.has("--json") ? print_info_json : print_info_text)(examine(invocation.value("FILE")));
  return ExitCode::success;
}

}  // namespace

Command info_command() {
  return {
      .name = "info",
      .summary = "Check a .ibt table, and show the size and entropy of each column",
      .options = {{Option::Kind::positional, "FILE", "A .ibt file; - is standard input"}, json_option()},
      .examples = {"isobit info flights.ibt", "isobit info flights.ibt --json"},
      .notes = "Entropy is the bits per row of an ideal code for each block, without its dictionary.",
      .run = run_info,
  };
}

}  // namespace isobit::cli
