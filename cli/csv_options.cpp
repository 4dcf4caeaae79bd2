#include "csv_options.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <iostream>

#include "isobit/print.hpp"

namespace isobit::cli {
namespace {

[[noreturn]] void refuse(std::string_view option, std::string_view expected, std::string_view given) {
  throw UsageError(fmt::format("{} takes {}, not '{}'", option, expected, given));
}

char parse_delimiter(const std::string& text) {
  const std::map<std::string, char> names{{"tab", '\t'},  {"\\t", '\t'},      {"space", ' '},
                                          {"comma", ','}, {"semicolon", ';'}, {"pipe", '|'}};
  if (const auto found = names.find(text); found != names.end()) return found->second;
  if (text.size() != 1) refuse("--delimiter", "one ASCII character, 'tab' or 'space'", text);
  return text.front();
}

char parse_decimal(const std::string& text) {
  if (text == "." || text == "point") return '.';
  if (text == "," || text == "comma") return ',';
  refuse("--decimal", "'.' or ','", text);
}

DateOrder parse_date_order(const std::string& text) {
  if (text == "dmy") return DateOrder::day_first;
  if (text == "mdy") return DateOrder::month_first;
  refuse("--date-order", "dmy or mdy", text);
}

std::int64_t parse_line_count(const Invocation& invocation, const std::string& option) {
  const std::string& text = invocation.value(option);
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) refuse(option, "a count", text);
  return count;
}

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> items(1);
  for (const char c : text) {
    if (c == ',') {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

/// A name may hold commas too, so an entry ends only after a type.
std::map<std::string, ColumnType> parse_types(const std::string& text) {
  std::map<std::string, ColumnType> types;
  std::string entry;
  for (const std::string& item : split_at_commas(text)) {
    entry += item;
    const std::size_t equals = entry.rfind('=');
    const auto type = equals == std::string::npos ? std::nullopt : column_type_from_name(entry.substr(equals + 1));
    if (type) types[entry.substr(0, equals)] = *type;
    entry = type ? "" : entry + ',';
  }
  if (!entry.empty()) refuse("--types", "NAME=TYPE,... with the types integer, float, date and text", text);
  return types;
}

}  // namespace

std::vector<Option> with_csv_options(std::vector<Option> options) {
  using enum Option::Kind;
  options.insert(options.end(),
                 {{value, "--delimiter",
                   "CSV: what separates fields: one character, 'tab', or 'space' for any run of them", "CHAR"},
                  {value, "--decimal", "CSV: the decimal mark, '.' or ','", "CHAR"},
                  {flag, "--header", "CSV: the first row names the columns"},
                  {flag, "--no-header", "CSV: the first row is data, and the columns are column1, column2 and so on"},
                  {value, "--skip-lines", "CSV: how many lines stand above the table", "N"},
                  {value, "--skip-footer", "CSV: how many lines stand below it, such as a row of totals", "N"},
                  {flag, "--units-row", "CSV: skip the row after the header"},
                  {value, "--encoding", "CSV: such as utf-8, utf-16le or windows-1250", "NAME"},
                  {value, "--date-order", "CSV: dmy or mdy, for dates such as 01/02/2024", "ORDER"},
                  {value, "--types", "CSV: make columns integer, float, date or text", "NAME=TYPE,..."},
                  {value, "--missing", "CSV: more spellings of a missing value", "TEXT,..."},
                  {flag, "--no-quotes", "CSV: '\"' is an ordinary character"},
                  {flag, "--keep-blank-rows", "CSV: read a blank row as missing values, instead of skipping it"},
                  {flag, "--quiet", "CSV: print no notes on how the file was read"}});
  return options;
}

CsvOptions chosen_csv_options(const Invocation& invocation) {
  if (invocation.has("--header") && invocation.has("--no-header")) {
    throw UsageError("--header and --no-header exclude each other");
  }
  CsvOptions options;
  if (invocation.has("--delimiter")) options.delimiter = parse_delimiter(invocation.value("--delimiter"));
  if (invocation.has("--decimal")) options.decimal = parse_decimal(invocation.value("--decimal"));
  if (invocation.has("--header") || invocation.has("--no-header")) options.header = invocation.has("--header");
  if (invocation.has("--skip-lines")) options.skip_lines = parse_line_count(invocation, "--skip-lines");
  if (invocation.has("--skip-footer")) options.skip_footer = parse_line_count(invocation, "--skip-footer");
  options.units_row = invocation.has("--units-row");
  if (invocation.has("--encoding")) options.encoding = invocation.value("--encoding");
  if (invocation.has("--date-order")) options.date_order = parse_date_order(invocation.value("--date-order"));
  if (invocation.has("--types")) options.types = parse_types(invocation.value("--types"));
  if (invocation.has("--missing")) options.missing = split_at_commas(invocation.value("--missing"));
  options.quotes = !invocation.has("--no-quotes");
  options.keep_blank_rows = invocation.has("--keep-blank-rows");
  if (!invocation.has("--quiet")) options.on_note = print_note;
  return options;
}

void print_note(std::string_view note) {
  // A progress line may be showing.
  const std::string_view erase_line = ::isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "";
  std::cerr << fmt::format("{}isobit: note: {}\n", erase_line, printable(note));
}

}  // namespace isobit::cli
