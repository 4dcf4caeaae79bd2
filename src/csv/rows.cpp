#include "csv/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "csv/name_index.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {
namespace {

[[noreturn]] void refuse_unknown_column(std::span<const CsvColumn> columns, std::string_view name) {
  constexpr std::size_t most_listed = 20;
  std::string names;
  for (std::size_t i = 0; i < std::min(columns.size(), most_listed); ++i) {
    names += (i > 0 ? ", " : "") + excerpt(columns[i].name);
  }
  if (columns.size() > most_listed) names += fmt::format(" and {} more", columns.size() - most_listed);
  throw IoError(fmt::format("there is no column {}; the file has {}", excerpt(name), names));
}

}  // namespace

std::vector<std::size_t> find_columns(std::span<const CsvColumn> columns, std::span<const std::string> names) {
  if (names.empty()) return {};
  NameIndex index;
  for (const CsvColumn& column : columns) index.add(column.name);
  std::vector<std::size_t> positions;
  positions.reserve(names.size());
  for (const std::string& name : names) {
    const std::optional<std::size_t> position = index.find(name);
    if (!position) refuse_unknown_column(columns, name);
    positions.push_back(*position);
  }
  return positions;
}

std::vector<std::optional<ColumnType>> demanded_types(std::span<const CsvColumn> columns, const CsvOptions& options) {
  std::vector<std::string> names;
  names.reserve(options.types.size());
  for (const auto& entry : options.types) names.push_back(entry.first);
  std::vector<std::optional<ColumnType>> demanded(columns.size());
  auto type = options.types.begin();
  for (const std::size_t position : find_columns(columns, names)) demanded[position] = (type++)->second;
  return demanded;
}

}  // namespace isobit::csv
