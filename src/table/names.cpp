#include "table/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "csv/characters.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"

namespace isobit::table {

std::optional<std::size_t> match_column(std::span<const ColumnHead> columns, std::string_view name) {
  std::size_t similar = 0;
  std::size_t last_similar = 0;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (columns[c].name == name) return c;
    if (!csv::equal_ignoring_case(columns[c].name, name)) continue;
    ++similar;
    last_similar = c;
  }
  return similar == 1 ? std::optional(last_similar) : std::nullopt;
}

std::size_t find_column(std::span<const ColumnHead> columns, std::string_view name) {
  if (const auto found = match_column(columns, name)) return *found;
  constexpr std::size_t most_listed = 30;
  std::string list;
  for (const ColumnHead& column : columns.first(std::min(columns.size(), most_listed))) {
    list += (list.empty() ? "" : ", ") + excerpt(column.name);
  }
  if (columns.size() > most_listed) list += fmt::format(" and {} more", columns.size() - most_listed);
  throw ValueError(fmt::format("there is no column {}; the columns are {}", excerpt(name), list));
}

}  // namespace isobit::table
