#include "csv/sample.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace isobit::csv {

std::size_t SampleRow::used() const {
  std::size_t count = fields.size();
  while (count > 0 && fields[count - 1].text.empty()) --count;
  return count;
}

std::size_t SampleRow::filled() const {
  return std::ranges::count_if(fields, [](const Field& field) { return !field.text.empty(); });
}

Sample::Sample(const Opening& opening, Syntax row_syntax, const std::vector<std::string>& missing)
    : syntax(row_syntax) {
  constexpr std::size_t most_rows = 1000;
  constexpr std::size_t most_fields = 400000;
  RowScanner scanner(opening.text, syntax);
  Classifier classifier(missing);
  try {
    bool follows_blank = false;
    for (std::size_t fields = 0; rows.size() < most_rows && fields < most_fields && scanner.next();) {
      if (!opening.is_whole_file && scanner.row_text().end() == opening.text.end()) break;
      if (!scanner.is_blank()) {
        SampleRow& row = rows.emplace_back();
        row.fields.assign(scanner.fields().begin(), scanner.fields().end());
        for (const Field& field : row.fields) row.traits.push_back(classifier.classify(field.text));
        row.text = scanner.row_text();
        row.line = opening.first_line + scanner.line();
        row.follows_blank = follows_blank;
        fields += row.fields.size();
      }
      follows_blank = scanner.is_blank();
    }
  } catch (const RowError& fault) {
    error = fault;
  }
  find_width();
  count_kinds();
}

void Sample::find_width() {
  std::map<std::size_t, std::size_t> counts;
  // A tie goes to the later rows, since titles come first.
  for (const SampleRow& row : rows) {
    if (const std::size_t count = ++counts[row.fields.size()]; count >= rows_of_width) {
      rows_of_width = count;
      width = row.fields.size();
    }
  }
  for (const SampleRow& row : rows) {
    if (row.fields.size() == width) used_width_ = std::max(used_width_, row.used());
  }
}

void Sample::count_kinds() {
  columns_.resize(width);
  const auto full_rows = std::ranges::count_if(rows, [&](const SampleRow& row) { return is_full(row); });
  // The first may be the header, unless it is all there is.
  bool skip = full_rows > 1;
  for (const SampleRow& row : rows) {
    if (!is_full(row) || std::exchange(skip, false)) continue;
    for (std::size_t i = 0; i < row.used(); ++i) {
      if ((row.traits[i] & trait::value) == 0) continue;
      Column& column = columns_[i];
      ++column.values;
      column.numbers += is_number(row.traits[i]) ? 1 : 0;
      column.dates += is_date(row.traits[i]) ? 1 : 0;
      column.symbols += (row.traits[i] & trait::symbol) != 0 && full_rows > 1 ? 1 : 0;
      column.quoted += row.fields[i].quoted && (row.traits[i] & trait::only_text) == 0 && full_rows > 1 ? 1 : 0;
    }
  }
  std::size_t values = 0;
  std::size_t typed = 0;
  for (const Column& column : columns_) {
    values += column.values;
    typed += column.numbers + column.dates;
  }
  typed_share_ = values == 0 ? 0 : static_cast<double>(typed) / static_cast<double>(values);
}

bool Sample::is_full(const SampleRow& row) const { return row.fields.size() >= used_width_ && row.used() <= width; }

bool Sample::is_typed(std::size_t column) const {
  return column < width && (columns_[column].has_numbers() || columns_[column].has_dates());
}

bool Sample::is_set_apart(const SampleRow& row, std::size_t column) const {
  if (column >= width) return false;
  if ((row.traits[column] & trait::symbol) != 0 && columns_[column].symbols == 0) return true;
  // A number with a comma may just need its quotes.
  const Field& field = row.fields[column];
  return field.quoted && columns_[column].quoted == 0 && field.text.find(syntax.delimiter) == std::string::npos;
}

RowFit Sample::fit(const SampleRow& row) const {
  RowFit fit;
  for (std::size_t i = 0; i < std::min(row.used(), width); ++i) {
    const Column& column = columns_[i];
    const Traits traits = row.traits[i];
    if ((traits & trait::value) == 0 || !is_typed(i)) continue;
    const bool alike = (column.has_numbers() && is_number(traits)) || (column.has_dates() && is_date(traits));
    ++(alike && !is_set_apart(row, i) ? fit.values : fit.names);
  }
  return fit;
}

bool Sample::is_clearly_header(const SampleRow& row) const {
  const RowFit row_fit = fit(row);
  return is_full(row) && row_fit.names > 0 && row_fit.values == 0;
}

std::size_t Sample::number_columns() const { return std::ranges::count_if(columns_, &Column::has_numbers); }

}  // namespace isobit::csv
