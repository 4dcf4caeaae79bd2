// A word alone proves nothing, since Total is also a company, and neither does a sum, since 1, 2, 3 is data. The less a
// row's words and gaps set it apart, the more its numbers must show.

#include "csv/totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "csv/chunker.hpp"
#include "csv/total_words.hpp"
#include "io/file_error.hpp"
#include "io/printable.hpp"

namespace isobit::csv {
namespace {

struct Cell {
  enum class Kind : std::uint8_t { missing, number, date, text };

  Kind kind = Kind::missing;
  double number = 0;
  Label label = Label::none;
};

struct Row {
  RowText source;
  std::vector<Cell> cells;
  Label label = Label::none;
  bool starts_footnote = false;
  /// In its first cell.
  bool has_colon = false;

  [[nodiscard]] std::int64_t count(Cell::Kind kind) const { return std::ranges::count(cells, kind, &Cell::kind); }
};

/// What some rows hold in one column.
struct ColumnSum {
  double sum = 0;
  double magnitude = 0;
  std::int64_t numbers = 0;
  std::int64_t terms = 0;  ///< The numbers other than 0.
  std::int64_t texts = 0;
  std::int64_t gaps = 0;

  void add(const ColumnSum& other, int times = 1) {
    sum += times * other.sum;
    magnitude += times * other.magnitude;
    numbers += times * other.numbers;
    terms += times * other.terms;
    texts += times * other.texts;
    gaps += times * other.gaps;
  }
};

struct Sums {
  explicit Sums(std::size_t width) : columns(width) {}

  void add(std::span<const Cell> cells) {
    ++rows;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Cell& cell = cells[i];
      columns[i].add({.sum = cell.number,
                      .magnitude = std::abs(cell.number),
                      .numbers = cell.kind == Cell::Kind::number ? 1 : 0,
                      .terms = cell.number != 0 ? 1 : 0,
                      .texts = cell.kind == Cell::Kind::text ? 1 : 0,
                      .gaps = cell.kind == Cell::Kind::missing ? 1 : 0});
    }
  }

  void add(const Sums& other, int times = 1) {
    rows += times * other.rows;
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].add(other.columns[i], times);
  }

  std::int64_t rows = 0;
  std::vector<ColumnSum> columns;
};

/// How many of a row's numbers relate in each way to the sums of some other rows.
struct Agreement {
  int numbers = 0;
  int near = 0;     ///< The sum, as far as rounding explains; or half of it, as below subtotals.
  int greater = 0;  ///< As below a list that leaves some out.
  int equal = 0;    ///< The sum of several terms, however small.
  int close = 0;    ///< The sum of several terms, and too large to be so by chance.
  int exact = 0;    ///< The same, to the last digit and of three terms or more.
  int means = 0;
  /// The digits of the exact ones. A sum of many terms counts for more.
  int weight = 0;
  /// Whether it lacks the label that each of them has, or has a word where they have numbers or dates.
  bool stands_apart = false;

  [[nodiscard]] bool in_half(int count) const { return count > 0 && 2 * count >= numbers; }
};

int significant_digits(double value) {
  const std::string text = fmt::format("{:.11e}", std::abs(value));
  return std::max(static_cast<int>(text.find_last_not_of("0.", text.find('e') - 1)), 1);
}

void compare(double value, const ColumnSum& others, bool is_only_number, Agreement& agreement) {
  ++agreement.numbers;
  // A column that numbers the rows.
  if (others.terms == 2 && value == 3 && !is_only_number) return;
  const auto within = [&](double share, double target) {
    return std::abs(value - target) <= share * std::abs(target) + 1e-12 * others.magnitude;
  };
  const bool several = others.terms >= 2;
  const bool one_sign = std::abs(others.sum) == others.magnitude;
  agreement.near += within(several ? 0.02 : 0, others.sum) || (others.terms >= 4 && within(0, others.sum / 2)) ? 1 : 0;
  agreement.equal += several && within(0, others.sum) ? 1 : 0;
  agreement.greater += several && one_sign && value / others.sum > 1 ? 1 : 0;
  agreement.means += several && within(0.01, others.sum / static_cast<double>(others.numbers)) ? 1 : 0;
  if (!several || (std::abs(value) < 10 && significant_digits(value) < 2)) return;
  agreement.close += within(0.002, others.sum) ? 1 : 0;
  if (others.terms < 3 || !within(0, others.sum)) return;
  ++agreement.exact;
  agreement.weight += significant_digits(value) + (one_sign && others.terms >= 6 ? 2 : 0);
}

Agreement compare(const Row& row, const Sums& others) {
  Agreement agreement;
  const bool is_only_number = row.count(Cell::Kind::number) == 1;
  for (std::size_t i = 0; i < row.cells.size() && others.rows > 0; ++i) {
    const ColumnSum& column = others.columns[i];
    const Cell::Kind kind = row.cells[i].kind;
    if (kind == Cell::Kind::number && column.terms > 0) compare(row.cells[i].number, column, is_only_number, agreement);
    agreement.stands_apart |= (kind == Cell::Kind::missing && column.gaps == 0 && column.numbers == 0) ||
                              (kind == Cell::Kind::text && column.texts == 0 && column.gaps == 0);
  }
  return agreement;
}

/// For a row next to the group that it may sum up.
bool is_subtotal(const Row& row, const Sums& group) {
  const Agreement found = compare(row, group);
  if (row.label == Label::whole) return found.in_half(found.close) && found.in_half(found.equal);
  return row.label == Label::total ? found.close > 0 : row.label == Label::part_of_total && found.in_half(found.close);
}

/// For a row at either end of the table, and all the others.
bool is_total(const Row& row, const Sums& others) {
  const Agreement found = compare(row, others);
  if (row.label == Label::total) {
    return found.near > 0 || found.in_half(found.greater) || (found.stands_apart && found.numbers > 0);
  }
  if (row.label == Label::mean) return 2 * found.means > found.numbers;
  if (row.label != Label::none && found.equal > 0) return true;
  if (row.label == Label::part_of_total) return found.close > 0;
  if (found.stands_apart) return found.in_half(found.close);
  const bool has_label = row.count(Cell::Kind::text) + row.count(Cell::Kind::missing) > 0;
  return found.in_half(found.exact) && (has_label ? found.weight >= 3 : found.exact > 1 && found.weight >= 6);
}

/// Whether `is_total` might hold once further rows have been added to `some`.
bool may_be_total(const Row& row, const Sums& some) {
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (some.columns[i].terms > 1 && std::abs(row.cells[i].number) >= some.columns[i].magnitude) return true;
  }
  return row.label != Label::none;
}

class TotalsFinder {
 public:
  explicit TotalsFinder(const SurveyedFile& surveyed) : file_(surveyed) {
    read_first_rows();
    first_rows_ = rows_.size();
    for (const RowText& row : file_.survey.last_rows) {
      if (rows_.empty() || row.line > rows_.back().source.line) add_rows(row.text, row.line);
    }
    label_rows();
    footer_ = rows_.size();
    while (footer_ > 1 && may_be_in_footer(rows_[footer_ - 1]) && rows_.size() - footer_ < longest_footer) --footer_;
  }

  void check(Notes& notes) const {
    if (rows_.size() < 2) return;
    const bool has_middle = std::ssize(rows_) < file_.survey.rows;
    // A total under an unknown word, or none, would be the last row before the footer.
    const std::size_t last = std::max<std::size_t>(footer_ - 1, 1);
    Sums above = sums_of(0, last);
    Sums below = sums_of(1, rows_.size());
    const bool needs_middle =
        may_be_total(rows_.front(), below) ||
        std::ranges::any_of(std::span(rows_).subspan(last), [&](const Row& row) { return may_be_total(row, above); });
    if (has_middle && needs_middle) {
      const Sums middle = read_middle();
      above.add(middle);
      below.add(middle);
    }
    const bool sums_are_whole = !has_middle || needs_middle;

    check_subtotals(has_middle ? std::min(first_rows_, last) : last);
    for (std::size_t at = last; at < rows_.size(); above.add(rows_[at++].cells)) {
      if (sums_are_whole && is_total(rows_[at], above)) refuse_footer(at, "a row of totals");
      if (is_footnote(at, above)) refuse_footer(at, "a footnote");
    }
    if (sums_are_whole && below.rows > 1 && is_total(rows_.front(), below)) {
      const bool skippable = !file_.layout.names.empty() && !file_.options.units_row;
      refuse(0, "the totals of the rows below it", skippable ? "pass --units-row to leave it out" : "remove it");
    }
    if (rows_.back().label == Label::total) {
      notes.push_back(fmt::format("line {} is read as data, since it does not sum up the rows above it: {}",
                                  rows_.back().source.line, excerpt(rows_.back().source.text)));
    }
  }

 private:
  static constexpr std::size_t first_bytes = std::size_t{1} << 16;
  static constexpr std::size_t longest_footer = 10;

  [[nodiscard]] std::size_t width() const { return file_.plans.size(); }

  static bool may_be_in_footer(const Row& row) {
    return row.label != Label::none || row.starts_footnote || row.count(Cell::Kind::number) == 0;
  }

  /// Returns false for a blank row. `plain` is scratch.
  bool read_cells(const RowScanner& scanner, Classifier& classifier, std::vector<Cell>& cells,
                  std::string& plain) const {
    if (scanner.is_blank() || scanner.fields().size() < width()) return false;
    cells.assign(width(), {});
    for (std::size_t i = 0; i < width(); ++i) {
      const std::string_view text = scanner.fields()[i].text;
      const Traits traits = classifier.classify(text);
      if ((traits & trait::value) == 0) continue;
      cells[i].kind = is_date(traits) ? Cell::Kind::date : Cell::Kind::text;
      if (!is_number(traits) || !respell_number(text, file_.plans[i].decimal, plain)) continue;
      const double number = double_from_plain(plain);
      cells[i] = {Cell::Kind::number, std::isfinite(number) ? number : 0};
    }
    return true;
  }

  void add_rows(std::string_view text, std::int64_t first_line) {
    const std::string padded = std::string(text) + std::string(scanner_margin, '\n');
    RowScanner scanner({padded.data(), text.size()}, file_.layout.syntax);
    Classifier classifier(file_.options.missing);
    std::string plain;
    while (scanner.next()) {
      Row row{{first_line + scanner.line(), std::string(scanner.row_text())}, {}};
      if (!read_cells(scanner, classifier, row.cells, plain)) continue;
      for (std::size_t i = 0; i < width(); ++i) {
        if (row.cells[i].kind == Cell::Kind::text) row.cells[i].label = label_of(scanner.fields()[i].text);
      }
      const std::string_view start = scanner.fields()[0].text;
      row.starts_footnote = starts_footnote(start);
      row.has_colon = start.find(':') != std::string_view::npos;
      rows_.push_back(std::move(row));
    }
  }

  /// A column that says Total in every row, as in an extract of official statistics, singles none out.
  void label_rows() {
    for (std::size_t i = 0; i < width(); ++i) {
      Label least = Label::total;
      for (const Row& row : rows_) least = std::min(least, row.cells[i].label);
      if (least > Label::whole) continue;
      for (Row& row : rows_) {
        if (row.cells[i].label > least) row.label = std::max(row.label, row.cells[i].label);
      }
    }
  }

  void read_first_rows() {
    std::string buffer;
    naming_errors(file_.name, [&] {
      file_.file.seek(file_.layout.data_offset);
      const std::string_view text = Chunker(file_.file, file_.layout.syntax, first_bytes).next(buffer);
      add_rows(text, file_.layout.data_line);
    });
  }

  /// The sums of the rows that `rows_` lacks: those of the whole file, less its own.
  [[nodiscard]] Sums read_middle() const {
    Sums middle(width());
    std::vector<Sums> wave(wave_size(file_.division, true), middle);
    const auto parse = [&](const Chunk& chunk) {
      Sums& part = wave[chunk.place] = Sums(width());
      RowScanner scanner(chunk.text, file_.layout.syntax);
      Classifier classifier(file_.options.missing);
      std::vector<Cell> cells;
      for (std::string plain; scanner.next();) {
        if (read_cells(scanner, classifier, cells, plain)) part.add(cells);
      }
    };
    run_pass(file_.file, file_.layout, file_.division,
             {wave.size(), parse, [&](std::size_t place) { middle.add(wave[place]); }, file_.progress, file_.name});
    middle.add(sums_of(0, rows_.size()), -1);
    return middle;
  }

  [[nodiscard]] Sums sums_of(std::size_t begin, std::size_t end) const {
    Sums sums(width());
    for (std::size_t at = begin; at < end; ++at) sums.add(rows_[at].cells);
    return sums;
  }

  /// A labelled row may follow its group, or lead it.
  void check_subtotals(std::size_t end) const {
    constexpr std::string_view way_out = "remove such rows";
    Sums group(width());
    for (std::size_t at = 0, start = 0; at < end; ++at) {
      if (rows_[at].label != Label::none && is_subtotal(rows_[at], group))
        refuse(at, "the totals of the rows above it", way_out);
      if (rows_[at].label < Label::part_of_total) {
        group.add(rows_[at].cells);
        continue;
      }
      if (start > 0 && is_subtotal(rows_[start - 1], group))
        refuse(start - 1, "the totals of the rows below it", way_out);
      start = at + 1;
      group = Sums(width());
    }
  }

  [[nodiscard]] bool is_footnote(std::size_t at, const Sums& above) const {
    const Row& row = rows_[at];
    const bool is_alone = width() > 1 && row.cells[0].kind == Cell::Kind::text &&
                          row.count(Cell::Kind::missing) + 1 == std::ssize(row.cells);
    if (is_alone && above.columns[0].texts == 0 && above.columns[0].gaps == 0 && above.rows > 1) return true;
    return row.starts_footnote &&
           std::ranges::none_of(std::span(rows_).first(at), is_alone ? &Row::starts_footnote : &Row::has_colon);
  }

  [[noreturn]] void refuse_footer(std::size_t at, std::string_view what) const {
    std::int64_t lines = file_.options.skip_footer;
    for (const Row& row : std::span(rows_).subspan(at)) lines += 1 + count_line_ends(row.source.text);
    refuse(at, what, fmt::format("pass --skip-footer {} to end the table above it", lines));
  }

  [[noreturn]] void refuse(std::size_t at, std::string_view what, std::string_view way_out) const {
    throw IoError(fmt::format("{}: line {} looks like {}: {}; {}, or pass --keep-totals if it is data",
                              printable(file_.name), rows_[at].source.line, what, excerpt(rows_[at].source.text),
                              way_out));
  }

  const SurveyedFile& file_;
  /// The first rows, and then the last.
  std::vector<Row> rows_;
  std::size_t first_rows_ = 0;
  /// Where the rows start that have a telling word, or no number.
  std::size_t footer_ = 0;
};

}  // namespace

void refuse_totals(const SurveyedFile& surveyed, Notes& notes) {
  try {
    TotalsFinder(surveyed).check(notes);
  } catch (const RowError&) {
    throw IoError(printable(surveyed.name) + ": the file changed while it was being read");
  }
}

}  // namespace isobit::csv
