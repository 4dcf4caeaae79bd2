#include "csv/delimiter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "io/printable.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {
namespace {

/// The share of rows that agree on a width over 1.
double agreement(const Sample& sample) {
  if (sample.width == 1) return 0;
  return static_cast<double>(sample.rows_of_width) / static_cast<double>(sample.rows.size() + (sample.error ? 1 : 0));
}

bool splits_first_row(const Sample& sample) { return !sample.rows.empty() && sample.rows.front().fields.size() > 1; }

/// Whether the file is one column of numbers with decimal commas, if the comma is not its delimiter.
bool could_be_decimal_commas(const Sample& commas) {
  std::string plain;
  const auto is_one_number = [&](const SampleRow& row) {
    return row.fields.size() == 1 || respell_number(row.text, ',', plain);
  };
  return commas.width <= 2 && std::ranges::all_of(commas.rows, is_one_number);
}

/// Spaces also stand between words, so they need a column of numbers, and a top that does not look like one name.
bool spaces_make_a_table(const Sample& spaces) {
  if (spaces.width == 1 || spaces.number_columns() == 0) return false;
  const SampleRow& top = spaces.rows.front();
  const bool quoted_names = top.fields.size() > 1 && std::ranges::all_of(top.fields, &Field::quoted);
  return spaces.is_full(top) || top.is_comment() || quoted_names || spaces.number_columns() == spaces.width ||
         std::ranges::any_of(spaces.rows, [&](const SampleRow& row) { return spaces.is_clearly_header(row); });
}

void refuse_name_above_decimal_commas(const Sample& commas) {
  if (commas.width != 2 || splits_first_row(commas) || !could_be_decimal_commas(commas)) return;
  const SampleRow& row = *std::ranges::find(commas.rows, 2, [](const SampleRow& each) { return each.fields.size(); });
  throw IoError(
      fmt::format("line {} holds {}, which may be one number with a decimal comma or two numbers; pass --decimal , "
                  "for one, or --delimiter , for two",
                  row.line, excerpt(row.text)));
}

}  // namespace

Sample split_at_best_delimiter(const Opening& opening, const CsvOptions& options) {
  const auto split_at = [&](char delimiter) {
    return Sample(opening, {delimiter, options.quotes, options.backslash_escapes}, options.missing);
  };
  if (options.delimiter) return split_at(*options.delimiter);

  const auto score = [](const Sample& sample) {
    return std::tuple(agreement(sample), sample.typed_share(), sample.width);
  };
  std::optional<Sample> best;
  std::optional<char> rival;
  std::optional<RowError> too_wide;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    Sample sample = split_at(delimiter);
    if (sample.error && sample.error->too_many_columns) too_wide = sample.error;
    if (sample.width == 1 && !splits_first_row(sample)) continue;
    if (delimiter == ',' && options.decimal == ',' && could_be_decimal_commas(sample)) continue;
    if (!best || score(sample) > score(*best)) {
      best = std::move(sample);
      rival.reset();
    } else if (score(sample) == score(*best)) {
      rival = delimiter;
    }
  }

  // Runs of tabs would hide the empty cells of a ragged TSV file.
  if (!best || best->syntax.delimiter != '\t' || !splits_first_row(*best)) {
    Sample spaces = split_at(' ');
    const bool only_spaces_give_numbers = best && spaces.typed_share() == 1 && best->typed_share() < 1;
    const bool beats_best = !best || agreement(spaces) > agreement(*best) ||
                            (agreement(spaces) == agreement(*best) && only_spaces_give_numbers);
    if (beats_best && spaces_make_a_table(spaces)) return spaces;
    if (!best && spaces.rows.empty() && spaces.error && spaces.error->too_many_columns) too_wide = spaces.error;
  }
  if (too_wide && (!best || agreement(*best) < 1)) too_wide->report(opening.first_line);
  if (!best) return split_at(options.decimal == ',' ? ';' : ',');
  if (rival) {
    throw IoError(fmt::format("the rows split equally well at {} and at {}; choose with --delimiter",
                              excerpt({&best->syntax.delimiter, 1}), excerpt({&*rival, 1})));
  }
  if (best->syntax.delimiter == ',' && !options.decimal) refuse_name_above_decimal_commas(*best);
  return std::move(*best);
}

}  // namespace isobit::csv
