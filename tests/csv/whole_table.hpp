#pragma once

#include <sys/mman.h>

#include <bit>
#include <string>
#include <variant>
#include <vector>

#include "csv/reader.hpp"
#include "csv/writer.hpp"
#include "io/descriptor.hpp"

namespace isobit::csv {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) { descriptor_.write(std::as_bytes(std::span(content))); }
  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_.number()); }

 private:
  Descriptor descriptor_{::memfd_create("table", MFD_CLOEXEC)};
};

/// Null, text, or the bits of a number or date.
using Cell = std::variant<std::monostate, std::string, std::int64_t>;

struct WholeTable {
  std::vector<std::string> names;
  std::vector<ColumnType> types;
  std::vector<std::vector<Cell>> rows;
  /// Only those that are not the default, by position.
  std::map<std::size_t, ColumnDetail> details = {};

  bool operator==(const WholeTable&) const = default;
};

inline Cell cell_of(const ColumnBatch& column, std::size_t row) {
  if (column.nulls[row] != 0) return {};
  if (column.type == ColumnType::text) return std::string(column.text(row));
  return column.type == ColumnType::floating ? std::bit_cast<std::int64_t>(column.floats[row]) : column.integers[row];
}

inline WholeTable read_whole(Reader& reader) {
  WholeTable table;
  for (const CsvColumn& column : reader.schema().columns) {
    if (column.detail != ColumnDetail()) table.details[table.names.size()] = column.detail;
    table.names.push_back(column.name);
    table.types.push_back(column.type);
  }
  reader.read([&](const Batch& batch) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      std::vector<Cell>& cells = table.rows.emplace_back();
      for (const ColumnBatch& column : batch.columns) cells.push_back(cell_of(column, row));
    }
  });
  return table;
}

inline WholeTable read_whole(std::string_view content, const CsvOptions& options = {}, Division division = {}) {
  const MemoryFile file(content);
  Reader reader(file.path(), options, {}, division);
  return read_whole(reader);
}

inline std::string write_whole(const WholeTable& table, WriterOptions options = {}) {
  Writer writer(options);
  for (const std::string& name : table.names) writer.name(name);
  writer.end_row();
  for (const std::vector<Cell>& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const auto* bits = std::get_if<std::int64_t>(&row[i]);
      if (const auto* text = std::get_if<std::string>(&row[i])) {
        writer.text(*text);
      } else if (bits == nullptr) {
        writer.null();
      } else if (table.types[i] == ColumnType::floating) {
        writer.floating(std::bit_cast<double>(*bits));
      } else {
        writer.held(*bits, table.types[i], table.details.contains(i) ? table.details.at(i) : ColumnDetail());
      }
    }
    writer.end_row();
  }
  return writer.buffer();
}

}  // namespace isobit::csv
