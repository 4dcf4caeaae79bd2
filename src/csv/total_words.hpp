#pragma once

#include <cstdint>
#include <string_view>

namespace isobit::csv {

/// What a cell's words say of its row, from the least to the most telling.
enum class Label : std::uint8_t {
  none,
  whole,          ///< All regions, but also All Saints
  mean,           ///< Average
  part_of_total,  ///< East Total, but also Total Recall
  total           ///< Total
};

Label label_of(std::string_view text);

/// Whether it starts as "Source:", "Notes:" or "©" does.
bool starts_footnote(std::string_view text);

}  // namespace isobit::csv
