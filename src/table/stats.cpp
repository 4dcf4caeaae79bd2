#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/float_mode.hpp"
#include "csv/passes_progress.hpp"
#include "isobit/error.hpp"
#include "table/moments.hpp"
#include "table/open_rows.hpp"

namespace isobit {
namespace {

using table::Moments;

std::vector<Moments> gather_moments(csv::Rows& reader, const csv::ReadRequest& request) {
  std::vector<std::vector<Moments>> parts(reader.slots(), std::vector<Moments>(request.columns->size()));
  reader.read_unordered(
      [&](const csv::Batch& batch, std::size_t slot) {
        for (std::size_t i = 0; i < batch.columns.size(); ++i) parts[slot][i].add(batch.columns[i]);
      },
      request);
  for (std::size_t slot = 1; slot < parts.size(); ++slot) {
    for (std::size_t i = 0; i < parts[0].size(); ++i) parts[0][i].merge(parts[slot][i]);
  }
  return std::move(parts[0]);
}

void count_into_bins(const csv::ColumnBatch& column, const Moments& moments, std::span<std::int64_t> bins) {
  // Halves, where the range itself would overflow.
  const double scale = std::isinf(moments.highest() - moments.lowest()) ? 0.5 : 1;
  const double low = moments.lowest() * scale;
  const double range = moments.highest() * scale - low;
  for (std::size_t row = 0; row < column.nulls.size(); ++row) {
    const double value =
        column.type == ColumnType::floating ? column.floats[row] : static_cast<double>(column.integers[row]);
    if (column.nulls[row] != 0 || std::isinf(value)) continue;
    const double share = range > 0 ? std::clamp((value * scale - low) / range, 0.0, 1.0) : 0;
    ++bins[std::min(static_cast<std::size_t>(share * static_cast<double>(bins.size())), bins.size() - 1)];
  }
}

void fill_histograms(csv::Rows& reader, const csv::ReadRequest& request, const std::vector<Moments>& moments,
                     std::size_t bins, CsvStats& stats) {
  for (ColumnStats& column : stats.columns) column.histogram.resize(bins);
  std::vector<std::mutex> locks(moments.size());
  reader.read_unordered(
      [&](const csv::Batch& batch, std::size_t /*slot*/) {
        for (std::size_t i = 0; i < moments.size(); ++i) {
          const std::scoped_lock lock(locks[i]);
          count_into_bins(batch.columns[i], moments[i], stats.columns[i].histogram);
        }
      },
      request);
}

}  // namespace

CsvSchema csv_schema(const std::filesystem::path& path, const CsvOptions& options, const Progress& progress) {
  return table::open_rows(path, options, progress)->schema();
}

CsvStats csv_stats(const std::filesystem::path& path, const CsvOptions& options, int histogram_bins,
                   const Progress& progress) {
  if (histogram_bins < 0) throw ValueError("csv_stats: the number of bins cannot be negative");
  const std::uint64_t passes = histogram_bins > 0 ? 3 : 2;
  const auto file = table::open_rows(path, options, csv::progress_of_pass(progress, 0, passes));
  csv::Rows& reader = *file;

  CsvStats stats{.rows = reader.schema().rows, .columns = {}};
  csv::ReadRequest request{.columns = std::vector<std::size_t>(),
                           .progress = csv::progress_of_pass(progress, 1, passes)};
  for (std::size_t i = 0; i < reader.schema().columns.size(); ++i) {
    const CsvColumn& column = reader.schema().columns[i];
    if (column.type != ColumnType::integer && column.type != ColumnType::floating && column.type != ColumnType::decimal)
      continue;
    request.columns->push_back(i);
    ColumnStats& added = stats.columns.emplace_back();
    added.name = column.name;
    added.type = column.type;
  }
  if (stats.columns.empty()) return stats;

  const StandardFloatMode mode;
  const std::vector<Moments> moments = gather_moments(reader, request);
  for (std::size_t i = 0; i < moments.size(); ++i) {
    moments[i].finish(stats.columns[i], reader.schema().columns[request.columns->at(i)].detail.scale);
    stats.columns[i].missing = stats.rows - stats.columns[i].count;
  }
  if (histogram_bins > 0) {
    request.progress = csv::progress_of_pass(progress, 2, passes);
    fill_histograms(reader, request, moments, static_cast<std::size_t>(histogram_bins), stats);
  }
  return stats;
}

}  // namespace isobit
