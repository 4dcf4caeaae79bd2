#include "csv/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/environment.hpp"
#include "base/float_mode.hpp"
#include "base/thread_pool.hpp"
#include "csv/batch_parser.hpp"
#include "csv/column_details.hpp"
#include "csv/totals.hpp"
#include "io/file_error.hpp"
#include "io/printable.hpp"
#include "runtime/tuning.hpp"

namespace isobit::csv {
namespace {

void check_options(const CsvOptions& options) {
  if (const char c = options.delimiter.value_or(',');
      is_line_end(c) || is_digit(c) || c == '"' || c == '\0' || (c & 0x80) != 0) {
    throw ValueError(fmt::format("the delimiter cannot be {}", excerpt({&c, 1})));
  }
  if (const char c = options.decimal.value_or('.'); c != '.' && c != ',') {
    throw ValueError(fmt::format("the decimal mark must be '.' or ',', not {}", excerpt({&c, 1})));
  }
  if (options.skip_lines.value_or(0) < 0 || options.skip_footer < 0)
    throw ValueError("the number of lines to skip cannot be negative");
}

int default_threads() {
  // More would only wait for the one that is reading, and each holds its own buffers.
  constexpr int most_useful = 32;
  const int tuned = Tuning::parse(environment_variable("ISOBIT_TUNING")).threads;
  return std::min(tuned > 0 ? tuned : available_cpus(), most_useful);
}

void note_blank_rows(const Survey& survey, Notes& notes) {
  if (survey.blank_rows > 0) {
    notes.push_back(fmt::format("skipped {} blank row{} line {}; --keep-blank-rows reads missing values there",
                                survey.blank_rows, survey.blank_rows == 1 ? " on" : "s from", survey.first_blank_line));
  }
}

}  // namespace

struct Reader::State {
  State(Input input, CsvOptions given, Division chosen)
      : name(std::move(input.name)),
        options(std::move(given)),
        division(chosen),
        bytes(std::move(input.bytes)),
        file(*bytes, options.encoding, options.skip_footer) {}

  void inspect(const Progress& progress, Notes& notes) {
    const StandardFloatMode mode;
    layout = naming_errors(name, [&] { return find_layout(file, options, notes); });
    survey = survey_rows(file, layout, options, division, progress, name);
    plans = naming_errors(name, [&] { return plan_columns(layout, survey, options, notes); });
    // A further pass is rare, and shows as a pause in which the caller can still abandon the work.
    const Progress pause = [&](std::uint64_t /*done*/, std::uint64_t total) {
      if (progress) progress(total, total);
    };
    if (!options.keep_totals) refuse_totals({file, name, layout, survey, plans, options, division, pause}, notes);
    find_details(pause, notes);
  }

  /// Reads as text the columns whose types need a further look, if there are any.
  void find_details(const Progress& progress, Notes& notes) {
    std::vector<ColumnPlan> as_text = plans;
    std::vector<std::size_t> columns;
    std::vector<DetailFinder> finders;
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const ColumnType type = std::exchange(as_text[i].column.type, ColumnType::text);
      if (type != ColumnType::decimal && (type != ColumnType::timestamp || !survey.columns[i].has(trait::offset)))
        continue;
      columns.push_back(i);
      finders.emplace_back(plans[i]);
    }
    if (columns.empty()) return;
    read_in_order({layout, options, as_text, columns}, progress, [&](const Batch& batch) {
      parallel_for(std::ssize(finders), division.threads, [&](std::int64_t k) {
        for (std::size_t row = 0; row < batch.rows; ++row) {
          if (batch.columns[k].nulls[row] == 0) finders[k].add(batch.columns[k].text(row));
        }
      });
    });
    naming_errors(name, [&] {
      for (std::size_t k = 0; k < finders.size(); ++k) finders[k].finish(survey.columns[columns[k]], notes);
    });
  }

  [[nodiscard]] std::vector<std::size_t> select(const ReadRequest& request) const {
    std::vector<std::size_t> all(plans.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::size_t> columns = request.columns.value_or(all);
    for (const std::size_t column : columns) {
      if (!plans.at(column).ambiguity.empty()) fail(plans[column].ambiguity);
    }
    return columns;
  }

  /// `batch_of` says where to parse a chunk; `parsed` then runs on the same thread.
  void read(const BatchRecipe& recipe, const Progress& progress, std::size_t wave,
            const std::function<Batch&(const Chunk&)>& batch_of, const std::function<void(const Chunk&)>& parsed,
            const std::function<void(std::size_t)>& finish) {
    const std::vector<std::int64_t>& starts = survey.chunk_starts;
    const auto parse = [&](const Chunk& chunk) {
      if (chunk.index >= starts.size()) fail(changed);
      Batch& batch = batch_of(chunk);
      batch.first_row = starts[chunk.index];
      batch.rows = static_cast<std::size_t>((chunk.index + 1 < starts.size() ? starts[chunk.index + 1] : survey.rows) -
                                            batch.first_row);
      if (!parse_batch(chunk.text, recipe, batch)) fail(changed);
      parsed(chunk);
    };
    std::size_t chunks = 0;
    const auto count_and_finish = [&](std::size_t place) {
      ++chunks;
      finish(place);
    };
    run_pass(file, layout, division, {wave, parse, count_and_finish, progress, name});
    if (chunks != starts.size()) fail(changed);
  }

  void read_in_order(const BatchRecipe& recipe, const Progress& progress,
                     const std::function<void(const Batch&)>& consume) {
    std::vector<Batch> wave(wave_size(division, true));
    read(
        recipe, progress, wave.size(), [&](const Chunk& chunk) -> Batch& { return wave[chunk.place]; },
        [](const Chunk&) {},
        [&](std::size_t place) {
          if (wave[place].rows > 0) consume(wave[place]);
        });
  }

  [[nodiscard]] BatchRecipe recipe_for(std::span<const std::size_t> columns, const ReadRequest& request) const {
    return {layout, options, plans, columns, request.single_precision};
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw IoError(fmt::format("{}: {}", printable(name), problem));
  }

  static constexpr std::string_view changed = "the file changed while it was being read";

  std::string name;
  CsvOptions options;
  Division division;
  std::unique_ptr<StoredBytes> bytes;
  TextFile file;
  Layout layout;
  Survey survey;
  std::vector<ColumnPlan> plans;
  CsvSchema schema;
};

Reader::Reader(Input input, const CsvOptions& options, const Progress& progress, Division division) {
  check_options(options);
  if (division.threads == 0) division.threads = default_threads();
  state_ = naming_errors(std::string(input.name),
                         [&] { return std::make_unique<State>(std::move(input), options, division); });
  State& state = *state_;
  Notes notes;
  state.inspect(progress, notes);
  state.schema.rows = state.survey.rows;
  for (const ColumnPlan& plan : state.plans) state.schema.columns.push_back(plan.column);

  note_blank_rows(state.survey, notes);
  if (!options.on_note) return;
  constexpr std::size_t most_notes = 30;
  if (const std::size_t count = notes.size(); count > most_notes) {
    notes.resize(most_notes - 1);
    notes.push_back(fmt::format("{} more notes are left out", count - notes.size()));
  }
  for (const std::string& note : notes) options.on_note(fmt::format("{}: {}", printable(state.name), note));
}

Reader::~Reader() = default;

const std::string& Reader::name() const { return state_->name; }
const CsvSchema& Reader::schema() const { return state_->schema; }
std::string Reader::why_text(std::size_t column) const { return state_->plans.at(column).why_text; }
std::size_t Reader::slots() const { return static_cast<std::size_t>(state_->division.threads); }

void Reader::read(const std::function<void(const Batch&)>& consume, const ReadRequest& request) {
  state_->read_in_order(state_->recipe_for(state_->select(request), request), request.progress, consume);
}

void Reader::read_unordered(const Consumer& consume, const ReadRequest& request) {
  std::vector<Batch> batches(slots());
  state_->read(
      state_->recipe_for(state_->select(request), request), request.progress, wave_size(state_->division, false),
      [&](const Chunk& chunk) -> Batch& { return batches[chunk.worker]; },
      [&](const Chunk& chunk) {
        if (batches[chunk.worker].rows > 0) consume(batches[chunk.worker], chunk.worker);
      },
      [](std::size_t) {});
}

}  // namespace isobit::csv
