#include "table/open_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/thread_pool.hpp"
#include "csv/reader.hpp"
#include "io/file_error.hpp"
#include "io/printable.hpp"
#include "table/chunk_decoder.hpp"

namespace isobit::table {
namespace {

std::unique_ptr<TableFile> open_file(csv::Input input, const Progress& progress) {
  Descriptor file = naming_errors(input.name, [&] { return std::move(*input.bytes).into_file(); });
  return std::make_unique<TableFile>(input.name, std::move(file), progress);
}

/// `may_widen` lets `options.types` make floats of integers.
CsvSchema schema_of(const TableFile& file, const CsvOptions& options, bool may_widen) {
  CsvSchema schema{.columns = {}, .rows = file.rows()};
  for (std::size_t c = 0; c < file.columns().size(); ++c) {
    CsvColumn& column = schema.columns.emplace_back(
        CsvColumn{file.columns()[c].name, file.columns()[c].type, 0, file.columns()[c].detail});
    for (const BlockEntry& block : file.blocks()) column.missing += block.chunks[c].head.nulls;
  }
  naming_errors(file.name(), [&] {
    constexpr std::string_view way_out = "pass it to `isobit pack` with the CSV file";
    if (!options.missing.empty()) throw IoError(fmt::format("--missing does not apply to a table; {}", way_out));
    const std::vector<std::optional<ColumnType>> demanded = csv::demanded_types(schema.columns, options);
    for (std::size_t c = 0; c < demanded.size(); ++c) {
      CsvColumn& column = schema.columns[c];
      if (may_widen && column.type == ColumnType::integer && demanded[c] == ColumnType::floating) {
        column.type = ColumnType::floating;
      } else if (demanded[c].value_or(column.type) != column.type) {
        throw IoError(fmt::format("--types cannot change a table's {} column {}; {}", column_type_name(column.type),
                                  excerpt(column.name), way_out));
      }
    }
  });
  return schema;
}

/// Hands out the numbers of a table, a tile at a time.
class PackedRows final : public csv::Rows {
 public:
  PackedRows(std::unique_ptr<TableFile> file, const CsvOptions& options)
      : file_(std::move(file)), schema_(schema_of(*file_, options, true)) {}

  [[nodiscard]] const std::string& name() const override { return file_->name(); }
  [[nodiscard]] const CsvSchema& schema() const override { return schema_; }
  [[nodiscard]] std::string why_text(std::size_t /*column*/) const override {
    return "it was packed as text; `isobit pack --types` reads it as numbers";
  }
  [[nodiscard]] std::size_t slots() const override { return threads_; }

  void read_unordered(const Consumer& consume, const csv::ReadRequest& request) override {
    const std::size_t width = request.columns ? request.columns->size() : schema_.columns.size();
    const auto column_at = [&](std::size_t i) { return request.columns ? request.columns->at(i) : i; };
    for (std::size_t block = 0; block < file_->blocks().size(); ++block) {
      const BlockEntry& entry = file_->blocks()[block];
      std::vector<std::unique_ptr<ChunkDecoder>> decoders(width);
      parallel_for(std::ssize(decoders), threads_,
                   [&](std::int64_t i) { decoders[i] = std::make_unique<ChunkDecoder>(*file_, block, column_at(i)); });
      std::atomic<std::size_t> workers = 0;
      run_tasks(entry.chunks[0].head.tiles(), threads_, [&](TaskQueue& queue) {
        const std::size_t slot = workers++;
        csv::Batch batch{.columns = std::vector<csv::ColumnBatch>(width)};
        std::vector<std::uint64_t> symbols;
        for (std::int64_t tile = 0; next_task(queue, tile);) {
          batch.first_row = entry.first_row + tile * tile_rows;
          batch.rows = std::min<std::size_t>(tile_rows, entry.rows - tile * tile_rows);
          for (std::size_t i = 0; i < width; ++i) {
            decoders[i]->decode(tile, symbols);
            look_up(decoders[i]->chunk(), symbols, column_at(i), request, batch.columns[i]);
          }
          consume(batch, slot);
        }
      });
      if (request.progress) request.progress(entry.chunks.back().offset, file_->size());
    }
    if (request.progress) request.progress(file_->size(), file_->size());
  }

 private:
  void look_up(const Chunk& chunk, std::span<const std::uint64_t> symbols, std::size_t column,
               const csv::ReadRequest& request, csv::ColumnBatch& values) const {
    const bool stores_floats = file_->columns()[column].type == ColumnType::floating;
    values.type = schema_.columns[column].type;
    const bool gives_floats = values.type == ColumnType::floating;
    values.nulls.assign(symbols.size(), 1);
    values.floats.assign(gives_floats ? symbols.size() : 0, 0);
    values.integers.assign(gives_floats ? 0 : symbols.size(), 0);
    for (std::size_t row = 0; row < symbols.size(); ++row) {
      if (chunk.is_null(symbols[row])) continue;
      const std::uint64_t key = chunk.key(symbols[row]);
      if (stores_floats) {
        if (std::isnan(key_float(key)) && !request.keep_nan) continue;
        values.floats[row] = key_float(key);
      } else if (gives_floats) {
        const std::int64_t value = key_integer(key);
        values.floats[row] = request.single_precision ? double{static_cast<float>(value)} : static_cast<double>(value);
      } else {
        values.integers[row] = key_integer(key);
      }
      values.nulls[row] = 0;
    }
  }

  std::unique_ptr<TableFile> file_;
  CsvSchema schema_;
  int threads_ = available_cpus();
};

}  // namespace

bool is_table(csv::Input& input) {
  return input.path.extension() == ".ibt" ||
         naming_errors(input.name, [&] { return input.bytes->starts_with(file_signature); });
}

std::unique_ptr<TableFile> open_table_file(csv::Input input, const CsvOptions& options, const Progress& progress) {
  std::unique_ptr<TableFile> file = open_file(std::move(input), progress);
  schema_of(*file, options, false);
  return file;
}

std::unique_ptr<csv::Rows> open_rows(const std::filesystem::path& path, const CsvOptions& options,
                                     const Progress& progress) {
  csv::Input input(path);
  if (is_table(input)) return std::make_unique<PackedRows>(open_file(std::move(input), progress), options);
  return std::make_unique<csv::Reader>(std::move(input), options, progress);
}

}  // namespace isobit::table
