#include "csv_options.hpp"
#include "option_values.hpp"

namespace isobit::cli {
namespace {

std::optional<char> delimiter_from(const std::string& text) {
  const std::map<std::string, char> names{{"tab", '\t'},  {"\\t", '\t'},      {"space", ' '},
                                          {"comma", ','}, {"semicolon", ';'}, {"pipe", '|'}};
  if (const auto found = names.find(text); found != names.end()) return found->second;
  return text.size() == 1 ? std::optional(text.front()) : std::nullopt;
}

std::optional<char> decimal_from(const std::string& text) {
  if (text == "." || text == "point") return '.';
  if (text == "," || text == "comma") return ',';
  return std::nullopt;
}

std::optional<DateOrder> date_order_from(const std::string& text) {
  if (text == "dmy" || text == "day_first") return DateOrder::day_first;
  if (text == "mdy" || text == "month_first") return DateOrder::month_first;
  return std::nullopt;
}

std::optional<std::int64_t> count_from(const std::string& text) {
  const auto count = number_from<std::int64_t>(text);
  return count && *count >= 0 ? count : std::nullopt;
}

/// A name may hold commas too, so an entry ends only after a type.
std::optional<std::map<std::string, ColumnType>> types_from(const std::string& text) {
  std::map<std::string, ColumnType> types;
  std::string entry;
  for (const std::string_view item : split(text, ",")) {
    entry += item;
    const std::size_t equals = entry.rfind('=');
    const auto type = equals == std::string::npos ? std::nullopt : column_type_from_name(entry.substr(equals + 1));
    if (type) types[entry.substr(0, equals)] = *type;
    entry = type ? "" : entry + ',';
  }
  if (!entry.empty() || text.empty()) return std::nullopt;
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
                  {value, "--encoding", "CSV: if not UTF-8, such as windows-1252 or utf-16le", "NAME"},
                  {value, "--date-order", "CSV: how to read dates such as 01/02/2024", "dmy|mdy"},
                  {value, "--types", "CSV: make columns integer, float, decimal, boolean, date, timestamp or text",
                   "NAME=TYPE,..."},
                  {value, "--missing", "CSV: more spellings of a missing value", "TEXT,..."},
                  {flag, "--no-quotes", "CSV: '\"' is an ordinary character"},
                  {flag, "--keep-blank-rows", "CSV: read a blank row as missing values, instead of skipping it"},
                  {flag, "--keep-totals", "CSV: read rows that look like totals or footnotes as data"},
                  {flag, "--row-names", "CSV: each row starts with a field that the header does not name"},
                  {flag, "--backslash-escapes", R"(CSV: inside quotes, \" is a quote and \\ a backslash)"},
                  {flag, "--quiet", "CSV: print no notes on how the file was read"}});
  return options;
}

CsvOptions chosen_csv_options(const Invocation& invocation) {
  refuse_together(invocation, "--header", "--no-header");
  CsvOptions options;
  options.delimiter = parsed_option(invocation, "--delimiter", "one ASCII character, 'tab' or 'space'", delimiter_from);
  options.decimal = parsed_option(invocation, "--decimal", "'.' or ','", decimal_from);
  if (invocation.has("--header") || invocation.has("--no-header")) options.header = invocation.has("--header");
  options.skip_lines = parsed_option(invocation, "--skip-lines", "a count", count_from);
  options.skip_footer = parsed_option(invocation, "--skip-footer", "a count", count_from).value_or(0);
  options.units_row = invocation.has("--units-row");
  if (invocation.has("--encoding")) options.encoding = invocation.value("--encoding");
  options.date_order = parsed_option(invocation, "--date-order", "dmy or mdy", date_order_from);
  options.types =
      parsed_option(invocation, "--types",
                    "NAME=TYPE,... with the types integer, float, decimal, boolean, date, timestamp and text",
                    types_from)
          .value_or(options.types);
  if (invocation.has("--missing")) {
    options.missing = split(invocation.value("--missing"), ",");
    if (options.missing.empty()) options.missing = {""};
  }
  options.quotes = !invocation.has("--no-quotes");
  options.keep_blank_rows = invocation.has("--keep-blank-rows");
  options.keep_totals = invocation.has("--keep-totals");
  options.row_names = invocation.has("--row-names");
  options.backslash_escapes = invocation.has("--backslash-escapes");
  if (invocation.has("--quiet")) options.on_note = nullptr;
  return options;
}

}  // namespace isobit::cli
