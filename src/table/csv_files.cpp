// Tables from and to CSV.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/thread_pool.hpp"
#include "csv/passes_progress.hpp"
#include "csv/reader.hpp"
#include "csv/writer.hpp"
#include "io/named_format.hpp"
#include "io/output.hpp"
#include "io/printable.hpp"
#include "isobit/detail/text.hpp"
#include "isobit/error.hpp"
#include "table/chunk_decoder.hpp"
#include "table/file_writer.hpp"
#include "table/open_rows.hpp"
#include "table/store.hpp"
#include "table/used_columns.hpp"

namespace isobit {
namespace {

using namespace table;

/// A thread formats about this much text at a time.
constexpr std::size_t piece_bytes = 1 << 20;

/// For one statement alone, only the columns that it uses are packed.
void pack_csv(csv::Input input, const CsvOptions& options, const Progress& progress, const ByteSink& sink,
              const Statement* only_use = nullptr) {
  csv::Reader reader(std::move(input), options, csv::progress_of_pass(progress, 0, 2));
  const std::vector<CsvColumn>& columns = reader.schema().columns;
  std::vector<std::size_t> used(columns.size());
  std::iota(used.begin(), used.end(), 0);
  if (only_use != nullptr) used = used_columns(*only_use, columns);
  std::vector<ColumnHead> heads;
  heads.reserve(used.size());
  for (const std::size_t c : used) heads.push_back({columns[c].name, columns[c].type, columns[c].detail});
  FileWriter writer(std::move(heads), sink);
  writer.expect_rows(reader.schema().rows);
  reader.read([&](const csv::Batch& batch) { writer.append(batch.columns); },
              {.columns = used, .progress = csv::progress_of_pass(progress, 1, 2)});
  writer.finish();
}

Table table_of(const std::filesystem::path& path, const CsvOptions& csv_options, const Device& device,
               const TableOptions& options, const Statement* only_use) {
  csv::Input input(path);
  const std::filesystem::path source = input.path;
  std::unique_ptr<TableFile> file;
  if (is_table(input)) {
    file = open_table_file(std::move(input), csv_options, options.progress);
  } else {
    std::string bytes;
    pack_csv(std::move(input), csv_options, options.progress, [&](std::string_view more) { bytes += more; }, only_use);
    file = std::make_unique<TableFile>(std::move(bytes));
  }
  return Table(std::make_shared<Store>(std::move(file), device, options.memory_bytes, source));
}

/// One column of a block, ready to be written.
class CellSource {
 public:
  CellSource(const TableFile& file, std::size_t block, std::size_t column)
      : type_(file.columns()[column].type),
        detail_(file.columns()[column].detail),
        decoder_(file, block, column),
        symbols_(decoder_.all_symbols()) {
    if (type_ == ColumnType::integer) return;
    for (const std::uint64_t key : decoder_.chunk().keys()) {
      spellings_.push_back(type_ == ColumnType::floating ? csv::float_text(key_float(key))
                                                         : csv::held_text(key_integer(key), type_, detail_));
    }
  }

  [[nodiscard]] std::size_t longest() const {
    std::size_t longest = 24;
    for (const std::string_view text : decoder_.chunk().texts()) longest = std::max(longest, text.size());
    return longest;
  }

  void write(csv::Writer& writer, std::size_t row) const {
    const Chunk& chunk = decoder_.chunk();
    const std::uint64_t symbol = symbols_[row];
    if (chunk.is_null(symbol)) return writer.null();
    if (!spellings_.empty()) return writer.spelled(spellings_[symbol]);
    if (type_ == ColumnType::text) return writer.text(chunk.texts()[symbol]);
    if (type_ == ColumnType::floating) return writer.floating(key_float(chunk.key(symbol)));
    writer.held(key_integer(chunk.key(symbol)), type_, detail_);
  }

 private:
  ColumnType type_;
  const ColumnDetail& detail_;
  ChunkDecoder decoder_;
  std::vector<std::uint64_t> symbols_;
  /// Of a dictionary's values, unless they are integers or text.
  std::vector<std::string> spellings_;
};

void unpack_block(const TableFile& file, std::size_t block, const csv::WriterOptions& options, const ByteSink& sink) {
  const int threads = available_cpus();
  std::vector<std::unique_ptr<CellSource>> columns(file.columns().size());
  parallel_for(std::ssize(columns), threads,
               [&](std::int64_t c) { columns[c] = std::make_unique<CellSource>(file, block, c); });
  std::size_t longest_row = 0;
  for (const auto& column : columns) longest_row += column->longest();

  const std::size_t rows = file.blocks()[block].rows;
  const std::size_t step = std::max<std::size_t>(piece_bytes / longest_row, 1);
  std::vector<csv::Writer> writers(4 * static_cast<std::size_t>(threads), csv::Writer(options));
  for (std::size_t start = 0; start < rows; start += step * writers.size()) {
    parallel_for(std::ssize(writers), threads, [&](std::int64_t k) {
      // Moved out, so that the threads do not write to neighbouring memory.
      csv::Writer writer = std::move(writers[k]);
      writer.buffer().clear();
      for (std::size_t row = start + k * step; row < std::min(rows, start + (k + 1) * step); ++row) {
        for (const auto& column : columns) column->write(writer, row);
        writer.end_row();
      }
      writers[k] = std::move(writer);
    });
    for (csv::Writer& writer : writers) sink(writer.buffer());
  }
}

}  // namespace

void pack(const std::filesystem::path& csv, const std::filesystem::path& output, const CsvOptions& options,
          const Progress& progress) {
  csv::Input input(csv);
  refuse_to_replace(input.path, output);
  if (is_table(input)) {
    throw IoError(printable(input.name) + ": this is a .ibt table already; `isobit unpack` makes CSV of it");
  }
  output_format(output, {FileFormat::ibt}, "end the name in .ibt");
  write_atomically(output, {}, [&](const ByteSink& sink) { pack_csv(std::move(input), options, progress, sink); });
}

Table Table::from_csv(const std::filesystem::path& path, const CsvOptions& csv_options, const Device& device,
                      const TableOptions& options) {
  return table_of(path, csv_options, device, options, nullptr);
}

QueryResult query_file(const std::filesystem::path& path, std::string_view sql, const CsvOptions& csv_options,
                       const Device& device, const TableOptions& options) {
  const Statement statement = parse_sql(sql);
  return table_of(path, csv_options, device, options, &statement).query(sql);
}

void Table::save_csv(const std::filesystem::path& path, const Progress& progress) const {
  const TableFile& file = store_->file();
  refuse_to_replace(store_->source(), path);
  const NamedFormat named = output_format(path, {FileFormat::csv, FileFormat::tsv, FileFormat::text},
                                          "end the name in .csv or .tsv, with .gz after it for gzip");
  const csv::WriterOptions options{.delimiter = named.format == FileFormat::tsv ? '\t' : ','};
  write_atomically(path, {.gzip = named.gzip}, [&](const ByteSink& sink) {
    csv::Writer header(options);
    for (const ColumnHead& column : file.columns()) header.name(column.name);
    header.end_row();
    sink(header.buffer());
    for (std::size_t block = 0; block < file.blocks().size(); ++block) {
      unpack_block(file, block, options, sink);
      if (progress) progress(file.blocks()[block].chunks[0].offset, file.size());
    }
  });
}

std::string cell_text(const Column& column, std::int64_t row) {
  if (row < 0 || row >= column.size()) throw IndexError("cell_text: the column has no row " + std::to_string(row));
  if (!column.missing.empty() && column.missing.at(row) != 0) return "";
  if (column.type == ColumnType::text) return column.texts[row];
  if (column.type == ColumnType::floating) return csv::float_text(column.floats[row]);
  return csv::held_text(column.integers[row], column.type, column.detail);
}

std::string to_csv(const QueryResult& result, bool guard_formulas,
                   const std::function<void(std::string_view)>& on_note) {
  csv::Writer writer({.guard_formulas = guard_formulas});
  for (const Column& column : result.columns) writer.name(column.name);
  writer.end_row();
  for (std::int64_t row = 0; row < result.rows; ++row) {
    for (const Column& column : result.columns) {
      if (!column.missing.empty() && column.missing.at(row) != 0) {
        writer.null();
      } else if (column.type == ColumnType::text) {
        writer.text(column.texts.at(row));
      } else if (column.type == ColumnType::floating) {
        writer.floating(column.floats.at(row));
      } else {
        writer.held(column.integers.at(row), column.type, column.detail);
      }
    }
    writer.end_row();
  }
  if (writer.guarded() > 0 && on_note) {
    on_note(
        fmt::format("put an apostrophe before {} that a spreadsheet would run as a formula, such as {}; "
                    "--no-formula-guard leaves them as they are",
                    count_of(writer.guarded(), "cell"), excerpt(writer.first_guarded())));
  }
  return std::move(writer.buffer());
}

}  // namespace isobit
