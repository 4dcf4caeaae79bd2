#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/host_memory.hpp"
#include "csv/passes_progress.hpp"
#include "csv/reader.hpp"
#include "io/file_error.hpp"
#include "io/printable.hpp"

namespace isobit {
namespace {

void require_numbers(const csv::Reader& reader, std::size_t position, std::string_view advice) {
  const CsvColumn& column = reader.schema().columns[position];
  if (column.type == ColumnType::date) {
    throw IoError(fmt::format("column {} holds dates, not numbers{}", excerpt(column.name), advice));
  }
  if (column.type == ColumnType::text) {
    throw IoError(
        fmt::format("column {} is text, because {}{}", excerpt(column.name), reader.why_text(position), advice));
  }
}

DType choose_dtype(const csv::Reader& reader, const std::vector<std::size_t>& positions, std::optional<DType> asked) {
  for (const std::size_t position : positions) {
    require_numbers(
        reader, position,
        positions.size() > 1 ? "; a matrix needs numbers in every column, so name one column, as in FILE:COLUMN" : "");
  }
  for (const std::size_t position : positions) {
    const CsvColumn& column = reader.schema().columns[position];
    if (column.type == ColumnType::integer && column.missing == 0) continue;
    if (asked == DType::i64) {
      throw IoError(fmt::format("column {} has {}, which int64 cannot hold", excerpt(column.name),
                                column.missing > 0 ? "missing values" : "floats"));
    }
    return asked.value_or(DType::f64);
  }
  return asked.value_or(DType::i64);
}

template <class T>
Array read_values(csv::Reader& reader, const csv::ReadRequest& request, const Shape& shape, const Device& device) {
  const std::size_t width = request.columns->size();
  const std::size_t count = static_cast<std::size_t>(reader.schema().rows) * width;
  const std::uint64_t bytes = count * sizeof(T);
  if (!host_has_room(bytes))
    throw MemoryError(fmt::format("the table's {} do not fit in host memory", bytes_text(bytes)));
  std::vector<T> values(count);
  reader.read_unordered(
      [&](const csv::Batch& batch, std::size_t /*slot*/) {
        for (std::size_t i = 0; i < width; ++i) {
          const csv::ColumnBatch& column = batch.columns[i];
          T* out = values.data() + static_cast<std::size_t>(batch.first_row) * width + i;
          for (std::size_t row = 0; row < batch.rows; ++row) {
            const T value = column.type == ColumnType::integer ? static_cast<T>(column.integers[row])
                                                               : static_cast<T>(column.floats[row]);
            out[row * width] = column.nulls[row] != 0 ? std::numeric_limits<T>::quiet_NaN() : value;
          }
        }
      },
      request);
  return from_host(values, shape, device);
}

Array load_numbers(const std::filesystem::path& path, std::optional<std::string_view> column, const CsvOptions& options,
                   std::optional<DType> asked, const Device& device, const Progress& progress) {
  if (asked && asked != DType::i64 && asked != DType::f32 && asked != DType::f64) {
    throw ValueError(fmt::format("a CSV file loads as int64, float32 or float64, not {}", dtype_name(*asked)));
  }
  csv::Reader reader(path, options, csv::progress_of_pass(progress, 0, 2));
  std::vector<std::size_t> positions(column ? 1 : reader.schema().columns.size());
  std::iota(positions.begin(), positions.end(), column ? reader.find_column(*column) : 0);
  const DType dtype = naming_errors(csv::file_label(path), [&] { return choose_dtype(reader, positions, asked); });

  const Shape shape = column ? Shape{reader.schema().rows} : Shape{reader.schema().rows, std::ssize(positions)};
  const csv::ReadRequest request{positions, dtype == DType::f32, csv::progress_of_pass(progress, 1, 2)};
  if (dtype == DType::i64) return read_values<std::int64_t>(reader, request, shape, device);
  if (dtype == DType::f32) return read_values<float>(reader, request, shape, device);
  return read_values<double>(reader, request, shape, device);
}

}  // namespace

Array load_csv(const std::filesystem::path& path, const CsvOptions& options, std::optional<DType> dtype,
               const Device& device, const Progress& progress) {
  return load_numbers(path, std::nullopt, options, dtype, device, progress);
}

Array load_csv_column(const std::filesystem::path& path, std::string_view column, const CsvOptions& options,
                      std::optional<DType> dtype, const Device& device, const Progress& progress) {
  return load_numbers(path, column, options, dtype, device, progress);
}

}  // namespace isobit
