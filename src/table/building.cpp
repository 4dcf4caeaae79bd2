// Tables from host columns and from arrays.

#include "table/building.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/shape.hpp"
#include "io/printable.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/views.hpp"
#include "table/file_writer.hpp"
#include "table/store.hpp"

namespace isobit {
namespace table {
namespace {

using std::int64_t;

/// So many texts of the greatest length fit a batch's 32-bit offsets.
constexpr std::size_t host_batch_rows = 128;
constexpr int64_t array_batch_cells = 1 << 22;

void check_column(const Column& column, int64_t rows) {
  const auto refuse = [&](std::string_view problem) {
    throw ValueError(fmt::format("the column {} {}", excerpt(column.name), problem));
  };
  if (column.size() != rows) refuse(fmt::format("has {} values, where the first column has {}", column.size(), rows));
  if (column.integers.size() + column.floats.size() + column.texts.size() != static_cast<std::size_t>(rows)) {
    refuse(fmt::format("has values of another type than its own, which is {}", column_type_name(column.type)));
  }
  if (!column.missing.empty() && std::ssize(column.missing) != rows) {
    refuse(fmt::format("has {} values but {} entries in `missing`", rows, column.missing.size()));
  }
  const ValueRange range = range_of(column.type);
  for (int64_t row = 0; row < rows; ++row) {
    if (!column.missing.empty() && column.missing[row] != 0) continue;
    if (csv::is_held_as_integer(column.type) && !range.holds(column.integers[row])) {
      refuse(fmt::format("has {} in row {}", range.outsider, row));
    }
    if (column.type == ColumnType::text && column.texts[row].size() > max_text_bytes) {
      refuse(fmt::format("has a text of more than {} bytes in row {}", max_text_bytes, row));
    }
  }
}

csv::ColumnBatch batch_of(const Column& column, std::size_t first, std::size_t end) {
  csv::ColumnBatch batch;
  batch.type = column.type;
  for (std::size_t row = first; row < end; ++row) {
    const bool is_null = !column.missing.empty() && column.missing[row] != 0;
    batch.nulls.push_back(is_null ? 1 : 0);
    if (column.type == ColumnType::text) {
      if (!is_null) batch.characters += column.texts[row];
      batch.text_ends.push_back(static_cast<std::uint32_t>(batch.characters.size()));
    } else if (column.type == ColumnType::floating) {
      batch.floats.push_back(column.floats[row]);
    } else {
      batch.integers.push_back(column.integers[row]);
    }
  }
  return batch;
}

ColumnHead checked_head(const NamedArray& column, const Shape& shape) {
  if (column.values.ndim() != 1 || column.values.shape() != shape) {
    throw ShapeError(fmt::format("from_arrays: {} has shape {}, but the columns must have one axis and the same length",
                                 excerpt(column.name), shape_text(column.values.shape())));
  }
  if (column.missing && (column.missing->dtype() != DType::boolean || column.missing->shape() != shape)) {
    throw ValueError(fmt::format("from_arrays: `missing` of {} must be booleans of shape {}", excerpt(column.name),
                                 shape_text(shape)));
  }
  switch (dtype_kind(column.values.dtype())) {
    case DTypeKind::floating: return {column.name, ColumnType::floating};
    case DTypeKind::signed_integer:
    case DTypeKind::unsigned_integer:
    case DTypeKind::boolean: break;
  }
  return {column.name, ColumnType::integer};
}

csv::ColumnBatch batch_of(const NamedArray& column, ColumnType type, int64_t first, int64_t end) {
  const auto part = [&](const Array& array) { return slice(array, {Slice{first, end}}); };
  csv::ColumnBatch batch;
  batch.type = type;
  batch.nulls.resize(end - first);
  if (column.missing) part(*column.missing).to_bytes(std::as_writable_bytes(std::span(batch.nulls)), DType::boolean);
  // Widened on the host, since less then crosses the bus, and the device may lack float64.
  const Array values = part(column.values).to(Device::cpu());
  if (type == ColumnType::floating) {
    batch.floats = astype(values, DType::f64).to_vector<double>();
    return batch;
  }
  batch.integers = astype(values, DType::i64).to_vector<int64_t>();
  for (int64_t row = 0; values.dtype() == DType::u64 && row < end - first; ++row) {
    if (batch.integers[row] >= 0 || batch.nulls[row] != 0) continue;
    throw ValueError(fmt::format("from_arrays: row {} of {} does not fit in int64", first + row, excerpt(column.name)));
  }
  return batch;
}

}  // namespace

std::string encode_columns(const std::vector<Column>& columns, std::size_t block_rows) {
  std::vector<ColumnHead> heads;
  for (const Column& column : columns) {
    check_column(column, columns[0].size());
    heads.push_back({column.name, column.type, column.detail});
  }
  std::string bytes;
  FileWriter writer(std::move(heads), [&](std::string_view more) { bytes += more; }, block_rows);
  const std::size_t rows = columns[0].size();
  std::vector<csv::ColumnBatch> batches(columns.size());
  for (std::size_t first = 0; first < rows; first += host_batch_rows) {
    for (std::size_t c = 0; c < columns.size(); ++c)
      batches[c] = batch_of(columns[c], first, std::min(rows, first + host_batch_rows));
    writer.append(batches);
  }
  writer.finish();
  return bytes;
}

Table open_bytes(std::string bytes, const Device& device, const TableOptions& options) {
  return Table(std::make_shared<Store>(std::make_unique<TableFile>(std::move(bytes)), device, options.memory_bytes));
}

}  // namespace table

using namespace table;

Table Table::from_columns(const std::vector<Column>& columns, const Device& device, const TableOptions& options) {
  return open_bytes(encode_columns(columns), device, options);
}

Table Table::from_arrays(const std::vector<NamedArray>& columns, const TableOptions& options) {
  std::vector<ColumnHead> heads;
  heads.reserve(columns.size());
  for (const NamedArray& column : columns) heads.push_back(checked_head(column, columns[0].values.shape()));
  std::string bytes;
  FileWriter writer(heads, [&](std::string_view more) { bytes += more; });
  const int64_t rows = columns[0].values.size();
  if (rows > max_rows) throw ValueError(fmt::format("from_arrays: a table has at most 2^40 rows, not {}", rows));
  const int64_t step = array_batch_cells / std::ssize(columns);
  std::vector<csv::ColumnBatch> batches(columns.size());
  for (int64_t first = 0; first < rows; first += step) {
    for (std::size_t c = 0; c < columns.size(); ++c)
      batches[c] = batch_of(columns[c], heads[c].type, first, std::min(rows, first + step));
    writer.append(batches);
  }
  writer.finish();
  return open_bytes(std::move(bytes), columns[0].values.device(), options);
}

}  // namespace isobit
