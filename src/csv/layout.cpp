#include "csv/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "csv/delimiter.hpp"
#include "io/encoding.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {
namespace {

void refuse_nul(std::string_view text) {
  if (const std::size_t at = text.find('\0'); at != std::string_view::npos) {
    throw RowError(count_line_ends(text.substr(0, at)),
                   "has a NUL byte, so it is not UTF-8 text; if the file is CSV, name its encoding with --encoding, "
                   "such as utf-16le");
  }
}

/// Reads enough to judge by, with a scanner's margin after it.
Opening read_opening(TextFile& file, std::int64_t lines_to_skip, std::string& buffer) {
  constexpr std::int64_t lines_wanted = 20;
  constexpr std::size_t most_bytes = 2 * max_csv_row_bytes + 4;
  file.seek(0);
  bool ended = false;
  // Past the limit of a field, so that a quote which is open at the end is a fault or starts far down.
  for (std::size_t wanted = 2 * max_csv_field_bytes;; wanted = std::min(4 * wanted, most_bytes)) {
    for (std::size_t size = buffer.size(); !ended && size < wanted; size = buffer.size()) {
      buffer.resize(std::min(wanted, 4 * size + 4096));
      const std::size_t count = file.read(std::span(buffer).subspan(size));
      ended = size + count < buffer.size();
      buffer.resize(size + count);
    }
    try {
      refuse_nul(buffer);
      // The last line may end in part of a character.
      require_text(std::string_view(buffer).substr(0, ended ? buffer.size() : buffer.find_last_of("\r\n") + 1));
    } catch (const RowError& error) {
      error.report(1);
    }
    if (ended || wanted == most_bytes || count_line_ends(buffer) - lines_wanted >= lines_to_skip) break;
  }
  const std::size_t size = buffer.size() - (ended && buffer.ends_with('\x1a') ? 1 : 0);
  buffer.replace(size, 1, scanner_margin, '\n');
  return {{buffer.data(), size}, ended};
}

std::string_view take_line(Opening& opening) {
  const std::string_view line = take_while(opening.text, [](char c) { return !is_line_end(c); });
  take(opening.text, "\r");
  take(opening.text, "\n");
  ++opening.first_line;
  return line;
}

/// Excel reads a first line such as "sep=;" as the delimiter.
std::optional<char> take_delimiter_line(Opening& opening) {
  Opening rest = opening;
  const std::string_view line = take_line(rest);
  if (line.size() != 5 || !equal_ignoring_case(line.substr(0, 4), "sep=")) return std::nullopt;
  if (std::string_view(",;\t|: ").find(line[4]) == std::string_view::npos) return std::nullopt;
  opening = rest;
  return line[4];
}

/// NumPy writes a header as a comment: "# x y".
bool is_commented_header(const Sample& sample, const SampleRow& row) {
  return sample.syntax.delimiter == ' ' && row.fields.size() == sample.width + 1 && row.fields[0].text == "#";
}

bool is_title(const Sample& sample, const SampleRow& row, const SampleRow& next) {
  const bool header_follows = sample.is_clearly_header(next);
  if (row.is_comment()) {
    return header_follows || (next.is_comment() && !sample.is_clearly_header(row)) ||
           (!sample.is_full(row) && !is_commented_header(sample, row));
  }
  if (sample.is_full(row) && sample.fit(row).values > 0) return false;
  if (header_follows && (!sample.is_full(row) || row.filled() < next.filled())) return true;
  if (row.used() != 1 || sample.width == 1 || is_number(row.traits[0])) return false;
  // A spreadsheet pads a title with delimiters.
  return row.fields.size() == 1 || (sample.width > 2 && sample.fit(next).values == 0);
}

/// The row that starts the table: its header, or its first data.
std::size_t find_first_row(const Sample& sample) {
  const std::vector<SampleRow>& rows = sample.rows;
  const auto skip_titles = [&](std::size_t row) {
    while (row + 1 < rows.size() && is_title(sample, rows[row], rows[row + 1])) ++row;
    return row;
  };
  std::size_t first = skip_titles(0);
  // Whatever stands above a clear header is no data either, if a blank line or its width sets it apart.
  bool all_narrow = true;
  for (std::size_t row = first; row < rows.size(); ++row) {
    const bool full = sample.is_full(rows[row]);
    if (const RowFit fit = sample.fit(rows[row]); full && fit.values > 0 && fit.names == 0) break;
    if (row > first && (rows[row].follows_blank || all_narrow)) {
      if (const std::size_t header = skip_titles(row); sample.is_clearly_header(rows[header])) first = header;
    }
    all_narrow = all_narrow && !full;
  }
  return first;
}

/// The integers that end the row, if there are several and each is greater than the last.
std::vector<std::int64_t> rising_integers(const SampleRow& row) {
  std::vector<std::int64_t> values;
  for (const Field& field : row.fields) {
    const std::optional<std::int64_t> value = integer_from_plain(field.text);
    if (!value && values.empty()) continue;
    if (!value || (!values.empty() && *value <= values.back())) return {};
    values.push_back(*value);
  }
  return values.size() > 1 ? values : std::vector<std::int64_t>{};
}

bool holds_years(const SampleRow& row) {
  const std::vector<std::int64_t> values = rising_integers(row);
  return !values.empty() && values.front() >= 1800 && values.back() <= 2200;
}

/// pandas writes ",0,1,2" above a table whose columns have no names.
bool holds_column_numbers(const SampleRow& row) {
  const std::vector<std::int64_t> values = rising_integers(row);
  return row.fields[0].text.empty() && values.size() + 1 == row.fields.size() && !values.empty() &&
         values.front() == 0 && values.back() + 1 == std::ssize(values);
}

bool starts_with_header(const Sample& sample, std::size_t first, Notes& notes) {
  const SampleRow& row = sample.rows[first];
  const RowFit fit = sample.fit(row);
  if (fit.values == 0 || is_commented_header(sample, row)) return true;
  const bool has_words =
      std::ranges::any_of(row.traits, [](Traits traits) { return (traits & trait::only_text) != 0; });
  const bool years = holds_years(row) && first + 1 < sample.rows.size() && !holds_years(sample.rows[first + 1]);
  if ((years && (has_words || row.fields[0].text.empty())) || holds_column_numbers(row)) {
    notes.push_back(fmt::format("line {} is read as a header of numbers; if it is data, pass --no-header", row.line));
    return true;
  }
  if (fit.names > 0) {
    throw IoError(
        fmt::format("line {} has both words and values above columns of numbers or dates: {}; pass "
                    "--header if it names the columns, or --no-header if it is data",
                    row.line, excerpt(row.text)));
  }
  if (has_words || years) {
    notes.push_back(fmt::format("line {} is read as data; if it names the columns, pass --header", row.line));
  }
  return false;
}

void read_header(const Sample& sample, std::size_t first, Layout& layout) {
  const SampleRow& header = sample.rows[first];
  for (const Field& field : std::span(header.fields).subspan(is_commented_header(sample, header) ? 1 : 0)) {
    field.append_to(layout.names.emplace_back());
  }
  layout.width = layout.names.size();
  // A delimiter may end the header but not the rows, or the rows but not the header.
  const std::span<const SampleRow> data = std::span(sample.rows).subspan(first + 1);
  if (data.empty() || sample.syntax.delimiter == ' ') return;
  const std::size_t width = data.front().fields.size();
  const bool rows_agree = std::ranges::all_of(
      data, [&](const SampleRow& row) { return row.fields.size() == width && row.used() <= header.fields.size(); });
  if (rows_agree && header.used() <= width) {
    layout.width = width;
    layout.names.resize(std::min(width, layout.names.size()));
  }
}

void note_units(const Sample& sample, const SampleRow& row, Notes& notes) {
  const RowFit fit = sample.fit(row);
  const auto dashes = std::ranges::count(row.fields, "-", &Field::text);
  if (fit.values == 0 && sample.number_columns() > 0 &&
      (fit.names > 0 || (dashes > 0 && dashes == static_cast<std::ptrdiff_t>(row.filled())))) {
    notes.push_back(fmt::format("line {} is read as data; if it gives units, pass --units-row", row.line));
  }
}

/// What follows a row of the opening, which starts on `line`.
Opening after(std::string_view row, std::int64_t line, const Opening& opening) {
  Opening rest{{row.end(), opening.text.end()}, opening.is_whole_file, line + count_line_ends(row)};
  take_line(rest);
  return rest;
}

Opening after_first_row(const Opening& opening, Syntax syntax) {
  RowScanner scanner(opening.text, syntax);
  try {
    return scanner.next() ? after(scanner.row_text(), opening.first_line, opening) : opening;
  } catch (const RowError& error) {
    error.report(opening.first_line);
  }
}

void note_title(const Sample& sample, std::size_t first, Notes& notes) {
  const SampleRow& top = sample.rows.front();
  const std::int64_t last = sample.rows[first - 1].line;
  notes.push_back(
      fmt::format("skipped {} as a title ({}); --skip-lines says where the table starts",
                  last == top.line ? fmt::format("line {}", last) : fmt::format("lines {} to {}", top.line, last),
                  excerpt(top.used() == 1 ? top.fields[0].text : top.text)));
}

}  // namespace

void require_text(std::string_view text) {
  refuse_nul(text);
  if (const std::size_t at = find_invalid_utf8(text); at != std::string_view::npos) {
    throw RowError(count_line_ends(text.substr(0, at)),
                   "is not valid UTF-8; name the file's encoding with --encoding, such as windows-1252 (western "
                   "European), windows-1250 (central European) or windows-1251 (Cyrillic)");
  }
}

Layout find_layout(TextFile& file, const CsvOptions& options, Notes& notes) {
  std::string buffer;
  Opening opening = read_opening(file, options.skip_lines.value_or(0), buffer);
  while (take(opening.text, byte_order_mark)) {
  }
  if (opening.text.empty()) throw IoError("the file is empty");
  CsvOptions chosen = options;
  if (!options.skip_lines) {
    const std::optional<char> announced = take_delimiter_line(opening);
    if (!chosen.delimiter) chosen.delimiter = announced;
  }
  while (opening.first_line <= options.skip_lines.value_or(0) && !opening.text.empty()) take_line(opening);

  const Sample sample = split_at_best_delimiter(opening, chosen);
  if (sample.rows.empty()) {
    if (sample.error) sample.error->report(opening.first_line);
    throw IoError(fmt::format("there is no table{}: {} blank or skipped",
                              opening.is_whole_file ? "" : " near the start",
                              opening.is_whole_file ? "every line is" : "the lines there are all"));
  }
  const std::size_t first = options.skip_lines ? 0 : find_first_row(sample);
  if (first > 0) note_title(sample, first, notes);

  const SampleRow& row = sample.rows[first];
  Layout layout;
  layout.syntax = sample.syntax;
  layout.width = row.fields.size();
  layout.model_line = row.line;
  Opening data{{row.text.data(), opening.text.end()}, opening.is_whole_file, row.line};
  if (options.header ? *options.header : starts_with_header(sample, first, notes)) {
    read_header(sample, first, layout);
    data = after(row.text, row.line, opening);
    if (options.units_row) {
      data = after_first_row(data, layout.syntax);
    } else if (first + 1 < sample.rows.size()) {
      note_units(sample, sample.rows[first + 1], notes);
    }
  }
  layout.data_offset = static_cast<std::size_t>(data.text.data() - buffer.data());
  layout.data_line = data.first_line;
  return layout;
}

}  // namespace isobit::csv
