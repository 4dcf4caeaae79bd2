#include <algorithm>
#include <array>

#include "isobit/csv.hpp"

namespace isobit {
namespace {

constexpr std::array<std::string_view, 7> type_names{"integer", "float",     "date",   "text",
                                                     "boolean", "timestamp", "decimal"};

}  // namespace

std::string_view column_type_name(ColumnType type) { return type_names.at(static_cast<std::size_t>(type)); }

std::optional<ColumnType> column_type_from_name(std::string_view name) {
  const auto* found = std::ranges::find(type_names, name);
  if (found == type_names.end()) return std::nullopt;
  return static_cast<ColumnType>(found - type_names.begin());
}

}  // namespace isobit
