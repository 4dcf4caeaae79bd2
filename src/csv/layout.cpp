#include "csv/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "csv/delimiter.hpp"
#include "csv/header.hpp"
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
    const auto has_lines = [&](std::string_view text) { return count_line_ends(text) - lines_wanted >= lines_to_skip; };
    // The start usually settles it.
    if (ended || wanted == most_bytes || has_lines(std::string_view(buffer).substr(0, 1 << 16)) || has_lines(buffer))
      break;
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

void read_header(const Sample& sample, std::size_t first, bool row_names, Layout& layout) {
  const SampleRow& header = sample.rows[first];
  if (row_names) layout.names.emplace_back();
  for (const Field& field : std::span(header.fields).subspan(is_commented_header(sample, header) ? 1 : 0)) {
    field.append_to(layout.names.emplace_back());
  }
  layout.width = layout.names.size();
  // A delimiter may end the header but not the rows, or the rows but not the header.
  const std::span<const SampleRow> data = std::span(sample.rows).subspan(first + 1);
  if (data.empty() || row_names) return;
  const std::size_t width = data.front().fields.size();
  if (std::ranges::any_of(data, [&](const SampleRow& row) { return row.fields.size() != width; })) return;
  const bool rows_fit = std::ranges::all_of(data, [&](const SampleRow& row) { return row.used() <= layout.width; });
  layout.rows_are_one_wider = !rows_fit && width == layout.width + 1;
  if (rows_fit && header.used() <= width && sample.syntax.delimiter != ' ') {
    layout.width = width;
    layout.names.resize(std::min(width, layout.names.size()));
  }
}

/// For the row after the header. It is read as data if `--header` has settled the layout, or the signs are weak.
void check_units(const Sample& sample, std::size_t at, const CsvOptions& options, Notes& notes) {
  const SampleRow& row = sample.rows[at];
  const RowFit fit = sample.fit(row);
  const auto dashes = static_cast<std::size_t>(std::ranges::count(row.fields, "-", &Field::text));
  if (fit.values > 0 || sample.number_columns() == 0 || (fit.names == 0 && (dashes == 0 || dashes != row.filled())))
    return;
  const std::span<const SampleRow> below = std::span(sample.rows).subspan(at + 1);
  const auto has_names = [&](const SampleRow& other) { return sample.fit(other).names > 0; };
  const bool is_unique = below.size() > 1 && std::ranges::none_of(below, has_names);
  // A dash stands for no unit, but a row of them with no gap is as likely to be missing values.
  const bool lacks_label = row.filled() < row.fields.size() && fit.names + dashes == row.filled();
  if (!options.header && is_unique && (fit.names > 1 || (lacks_label && (fit.names > 0 || dashes > 1)))) {
    throw IoError(
        fmt::format("line {} looks like a row of units: {}; pass --units-row to leave it out, or --header to "
                    "read every row after the header as data",
                    row.line, excerpt(row.text)));
  }
  notes.push_back(fmt::format("line {} is read as data; if it gives units, pass --units-row", row.line));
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
  const std::size_t first = options.skip_lines || options.row_names ? 0 : find_first_row(sample);
  if (first > 0) note_title(sample, first, notes);

  const SampleRow& row = sample.rows[first];
  Layout layout;
  layout.syntax = sample.syntax;
  layout.width = row.fields.size();
  layout.model_line = row.line;
  Opening data{{row.text.data(), opening.text.end()}, opening.is_whole_file, row.line};
  if (options.header ? *options.header : options.row_names || starts_with_header(sample, first, notes)) {
    read_header(sample, first, options.row_names, layout);
    data = after(row.text, row.line, opening);
    if (options.units_row) {
      data = after_first_row(data, layout.syntax);
    } else if (first + 1 < sample.rows.size()) {
      check_units(sample, first + 1, options, notes);
    }
  }
  layout.data_offset = static_cast<std::size_t>(data.text.data() - buffer.data());
  layout.data_line = data.first_line;
  return layout;
}

}  // namespace isobit::csv
