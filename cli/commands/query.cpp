#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "command.hpp"
#include "csv_options.hpp"
#include "isobit/table.hpp"
#include "option_values.hpp"
#include "progress_line.hpp"
#include "report_text.hpp"

namespace isobit::cli {
namespace {

/// One scan of the file. Each word of a statement may stand for a column to decode, a test or a total.
JobSize size_of_query(const std::string& file, std::string_view sql) {
  std::error_code unknown;
  const std::uintmax_t size = std::filesystem::file_size(file, unknown);
  // A table is several times smaller than its text.
  const double bytes = unknown ? 1 : 1 + static_cast<double>(size) / (is_table_file(file) ? 1 : 4);
  return {.bytes_in = bytes,
          .operations = bytes * static_cast<double>(std::ranges::count(sql, ' ') + 1),
          .bytes_held = bytes};
}

QueryResult answer(const Invocation& invocation, const CsvOptions& csv_options) {
  const std::string& file = invocation.value("FILE");
  const std::uint64_t memory = size_option(invocation, "--memory").value_or(0);
  check_sql(invocation.value("SQL"));
  const Device device = chosen_device(invocation, size_of_query(file, invocation.value("SQL")));
  ProgressLine progress("querying " + file);
  const TableOptions options{.memory_bytes = memory, .progress = progress.callback()};
  return query_file(file, invocation.value("SQL"), csv_options, device, options);
}

bool is_number(ColumnType type) {
  return type == ColumnType::integer || type == ColumnType::floating || type == ColumnType::decimal;
}

std::string json_cell(const Column& column, std::int64_t row) {
  if (column.missing[row] != 0) return "null";
  if (column.type == ColumnType::boolean) return cell_text(column, row);
  return is_number(column.type) ? json_number(cell_text(column, row)) : json_string(cell_text(column, row));
}

void print_json(const QueryResult& result) {
  std::string_view separator;
  std::cout << "{\n  \"columns\": [";
  for (const Column& column : result.columns) {
    std::cout << fmt::format(R"({}{{"name": {}, "type": "{}"}})", separator, json_string(column.name),
                             column_type_name(column.type));
    separator = ", ";
  }
  std::cout << "],\n  \"rows\": [";
  for (std::int64_t row = 0; row < result.rows; ++row) {
    std::string line = row == 0 ? "\n    [" : ",\n    [";
    for (const Column& column : result.columns)
      line += (&column == result.columns.data() ? "" : ", ") + json_cell(column, row);
    std::cout << line << ']';
  }
  std::cout << (result.rows > 0 ? "\n  ]\n}\n" : "]\n}\n");
}

void print_table(const QueryResult& result) {
  std::vector<TextColumn> text;
  for (const Column& column : result.columns) {
    text.push_back({column.name, is_number(column.type)});
    for (std::int64_t row = 0; row < result.rows; ++row) {
      text.back().cells.push_back(column.missing[row] != 0 ? "NULL" : cell_text(column, row));
    }
  }
  print_columns(std::move(text));
}

ExitCode run_query(const Invocation& invocation) {
  refuse_together(invocation, "--json", "--csv");
  const CsvOptions csv_options = chosen_csv_options(invocation);
  const QueryResult result = answer(invocation, csv_options);
  if (invocation.has("--json")) {
    print_json(result);
  } else if (!invocation.has("--csv") && ::isatty(STDOUT_FILENO) != 0) {
    print_table(result);
  } else {
    std::cout << to_csv(result, !invocation.has("--no-formula-guard"), csv_options.on_note);
  }
  return ExitCode::success;
}

}  // namespace

Command query_command() {
  using enum Option::Kind;
  return {
      .name = "query",
      .summary = "Run SQL with exact aggregates on a .ibt table or a CSV file",
      .options = with_csv_options(
          {{positional, "FILE", "A .ibt table, or CSV or TSV, perhaps gzipped; - is standard input"},
           {positional, "SQL", "One SELECT statement, in which FROM t means the file"},
           json_option(),
           {flag, "--csv", "Print CSV even on a terminal"},
           {flag, "--no-formula-guard", "Put no apostrophe before text that a spreadsheet would run as a formula"},
           device_option(),
           {value, "--memory", "The most device memory to use, such as 512M; a larger table streams through it",
            "SIZE"}}),
      .examples = {"isobit query flights.ibt \"SELECT origin, count(*), avg(delay) FROM t GROUP BY origin\"",
                   "isobit query sales.csv \"SELECT sum(total) FROM t WHERE day >= '2024-01-01'\" --json"},
      .notes =
          "SQL: SELECT [DISTINCT], WHERE, GROUP BY, HAVING, ORDER BY, LIMIT and OFFSET, with arithmetic, CASE, CAST,\n"
          "LIKE and dates; count, sum, avg, min, max, stddev, median and quantiles. No joins, windows or subqueries.\n"
          "Text goes in single quotes, and a name with spaces in double quotes.",
      .run = run_query,
  };
}

}  // namespace isobit::cli
