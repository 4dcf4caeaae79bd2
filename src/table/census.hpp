#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

namespace isobit::table {

/// The distinct values of a chunk in rising order, and each row's place among them. Nulls take the place after the
/// last.
template <class Value>
struct Census {
  std::vector<Value> values;
  std::vector<std::uint32_t> symbols;
};

/// Sorts the values, and renumbers the symbols of the rows that are not null to match.
template <class Value>
void sort_census(Census<Value>& census, std::span<const std::uint8_t> nulls) {
  std::vector<std::pair<Value, std::uint32_t>> order;
  order.reserve(census.values.size());
  for (const Value& value : census.values) order.emplace_back(value, order.size());
  std::ranges::sort(order);
  const auto count = static_cast<std::uint32_t>(order.size());
  std::vector<std::uint32_t> place(count);
  for (std::uint32_t k = 0; k < count; ++k) {
    census.values[k] = order[k].first;
    place[order[k].second] = k;
  }
  for (std::size_t row = 0; row < nulls.size(); ++row) {
    census.symbols[row] = nulls[row] != 0 ? count : place[census.symbols[row]];
  }
}

/// Gives up once there are more than `limit` distinct values.
template <class Value, class ValueAt, class Hash>
std::optional<Census<Value>> take_census(std::span<const std::uint8_t> nulls, const ValueAt& value_at, const Hash& hash,
                                         std::size_t limit) {
  constexpr std::uint32_t vacant = ~0U;
  Census<Value> census{{}, std::vector<std::uint32_t>(nulls.size())};
  std::vector<std::uint32_t> slots(1024, vacant);
  const auto slot_of = [&](const Value& value) -> std::uint32_t& {
    std::size_t at = hash(value) & (slots.size() - 1);
    while (slots[at] != vacant && census.values[slots[at]] != value) at = (at + 1) & (slots.size() - 1);
    return slots[at];
  };
  for (std::size_t row = 0; row < nulls.size(); ++row) {
    if (nulls[row] != 0) continue;
    const Value value = value_at(row);
    std::uint32_t& slot = slot_of(value);
    if (slot == vacant) {
      if (census.values.size() == limit) return std::nullopt;
      slot = static_cast<std::uint32_t>(census.values.size());
      census.values.push_back(value);
    }
    census.symbols[row] = slot;
    if (3 * census.values.size() < slots.size()) continue;
    slots.assign(4 * slots.size(), vacant);
    for (std::uint32_t k = 0; k < census.values.size(); ++k) slot_of(census.values[k]) = k;
  }
  sort_census(census, nulls);
  return census;
}

}  // namespace isobit::table
