#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "base/host_memory.hpp"
#include "base/shape.hpp"
#include "csv/decimals.hpp"
#include "csv/numbers.hpp"
#include "csv/passes_progress.hpp"
#include "io/file_error.hpp"
#include "io/printable.hpp"
#include "isobit/detail/text.hpp"
#include "isobit/members.hpp"
#include "table/open_rows.hpp"

namespace isobit {
namespace {

void require_numbers(const csv::Rows& reader, std::size_t position, std::string_view advice) {
  const CsvColumn& column = reader.schema().columns[position];
  if (column.type == ColumnType::date || column.type == ColumnType::timestamp || column.type == ColumnType::boolean) {
    throw IoError(
        fmt::format("column {} holds {}s, not numbers{}", excerpt(column.name), column_type_name(column.type), advice));
  }
  if (column.type == ColumnType::text) {
    throw IoError(
        fmt::format("column {} is text, because {}{}", excerpt(column.name), reader.why_text(position), advice));
  }
}

DType choose_dtype(const csv::Rows& reader, const std::vector<std::size_t>& positions, std::optional<DType> asked) {
  for (const std::size_t position : positions) {
    require_numbers(
        reader, position,
        positions.size() > 1 ? "; a matrix needs numbers in every column, so name one column, as in FILE:COLUMN" : "");
  }
  for (const std::size_t position : positions) {
    const CsvColumn& column = reader.schema().columns[position];
    if (column.type == ColumnType::integer && column.missing == 0) continue;
    if (asked == DType::i64) {
      throw IoError(
          fmt::format("column {} has {}, which int64 cannot hold", excerpt(column.name),
                      column.missing > 0 ? "missing values" : std::string(column_type_name(column.type)) + "s"));
    }
    return asked.value_or(DType::f64);
  }
  return asked.value_or(DType::i64);
}

/// An array on the host that columns are read into.
struct Target {
  Shape shape;
  DType dtype;
  std::vector<std::byte> bytes = {};
};

template <class T>
void store(const csv::ColumnBatch& column, int scale, std::byte* out, std::size_t stride) {
  for (std::size_t row = 0; row < column.nulls.size(); ++row, out += stride) {
    const T number = column.type == ColumnType::integer ? static_cast<T>(column.integers[row])
                     : column.type == ColumnType::decimal
                         ? static_cast<T>(csv::Decimal{column.integers[row], scale}.to_double())
                         : static_cast<T>(column.floats[row]);
    const T value = column.nulls[row] != 0 ? std::numeric_limits<T>::quiet_NaN() : number;
    std::memcpy(out, &value, sizeof value);
  }
}

/// For a column that becomes float64 unasked.
void refuse_rounding(const csv::Rows& reader, std::size_t position, const csv::ColumnBatch& values) {
  const auto found = std::ranges::find_if(
      values.integers, [](std::int64_t value) { return !csv::fits_double(csv::magnitude_of(value)); });
  if (found == values.integers.end() || values.type == ColumnType::decimal) return;
  const CsvColumn& column = reader.schema().columns[position];
  throw IoError(fmt::format(
      "{}: column {} holds {}, which would lose digits as float64, and {}; {}, or pass --types {} to round it",
      printable(reader.name()), excerpt(column.name), *found,
      column.missing > 0 ? "int64 has no missing value" : "other columns need that type",
      column.missing > 0 ? "use a query, which keeps both" : "load it alone, as in FILE:COLUMN",
      excerpt(column.name + "=float")));
}

/// The targets share the columns at `positions` equally, in order. Either all are f32 or none is.
std::vector<Array> read_into(std::vector<Target> targets, csv::Rows& reader, const std::vector<std::size_t>& positions,
                             bool may_round, const Device& device, const Progress& progress) {
  if (targets.empty()) return {};
  std::uint64_t bytes = 0;
  for (const Target& target : targets) bytes += byte_count(target.shape, target.dtype);
  if (!host_has_room(bytes))
    throw MemoryError(fmt::format("the table's {} do not fit in host memory", bytes_text(bytes)));
  for (Target& target : targets) target.bytes.resize(byte_count(target.shape, target.dtype));

  const std::size_t width = positions.size() / targets.size();
  reader.read_unordered(
      [&](const csv::Batch& batch, std::size_t /*slot*/) {
        for (std::size_t i = 0; i < positions.size(); ++i) {
          Target& target = targets[i / width];
          if (!may_round && target.dtype == DType::f64) refuse_rounding(reader, positions[i], batch.columns[i]);
          const std::size_t size = item_size(target.dtype);
          const auto store_as = target.dtype == DType::i64   ? store<std::int64_t>
                                : target.dtype == DType::f32 ? store<float>
                                                             : store<double>;
          store_as(batch.columns[i], reader.schema().columns[positions[i]].detail.scale,
                   &target.bytes[(batch.first_row * width + i % width) * size], width * size);
        }
      },
      {.columns = positions,
       .single_precision = targets[0].dtype == DType::f32,
       .progress = csv::progress_of_pass(progress, 1, 2),
       .keep_nan = true});

  std::vector<Array> arrays;
  arrays.reserve(targets.size());
  for (Target& target : targets) {
    arrays.push_back(from_bytes(std::exchange(target.bytes, {}), target.shape, target.dtype, device));
  }
  return arrays;
}

std::unique_ptr<csv::Rows> open_for_numbers(const std::filesystem::path& path, const CsvOptions& options,
                                            std::optional<DType> asked, const Progress& progress) {
  if (asked && asked != DType::i64 && asked != DType::f32 && asked != DType::f64) {
    throw ValueError(fmt::format("a CSV file loads as int64, float32 or float64, not {}", dtype_name(*asked)));
  }
  return table::open_rows(path, options, csv::progress_of_pass(progress, 0, 2));
}

}  // namespace

Array load_csv(const std::filesystem::path& path, const CsvOptions& options, std::optional<DType> dtype,
               const Device& device, const Progress& progress) {
  const auto file = open_for_numbers(path, options, dtype, progress);
  csv::Rows& reader = *file;
  std::vector<std::size_t> positions(reader.schema().columns.size());
  std::iota(positions.begin(), positions.end(), 0);
  const Target matrix{{reader.schema().rows, std::ssize(positions)},
                      naming_errors(reader.name(), [&] { return choose_dtype(reader, positions, dtype); })};
  return read_into({matrix}, reader, positions, dtype.has_value(), device, progress).front();
}

std::vector<Array> load_csv_columns(const std::filesystem::path& path, std::span<const std::string> columns,
                                    const CsvOptions& options, std::optional<DType> dtype, const Device& device,
                                    const Progress& progress) {
  const auto file = open_for_numbers(path, options, dtype, progress);
  csv::Rows& reader = *file;
  const std::vector<std::size_t> positions =
      naming_errors(reader.name(), [&] { return csv::find_columns(reader.schema().columns, columns); });
  std::vector<Target> vectors;
  naming_errors(reader.name(), [&] {
    for (const std::size_t position : positions) {
      vectors.push_back({{reader.schema().rows}, choose_dtype(reader, {position}, dtype)});
    }
  });
  return read_into(std::move(vectors), reader, positions, dtype.has_value(), device, progress);
}

Array load_csv_column(const std::filesystem::path& path, std::string_view column, const CsvOptions& options,
                      std::optional<DType> dtype, const Device& device, const Progress& progress) {
  return load_csv_columns(path, std::vector{std::string(column)}, options, dtype, device, progress).front();
}

}  // namespace isobit
