#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isobit/csv.hpp"

namespace isobit::csv {

inline bool is_held_as_integer(ColumnType type) { return type != ColumnType::floating && type != ColumnType::text; }

/// Some consecutive values of one column. Only the members for its type are filled, with one entry for each row; a
/// missing value has 0 or empty text. Text that is present is never empty, and a float is never NaN.
struct ColumnBatch {
  ColumnType type = ColumnType::text;
  /// 1 where the value is missing, and otherwise 0.
  std::vector<std::uint8_t> nulls;
  /// For every type but floats and text.
  std::vector<std::int64_t> integers;
  std::vector<double> floats;
  /// The texts one after another, and where each ends.
  std::string characters;
  std::vector<std::uint32_t> text_ends;

  [[nodiscard]] std::string_view text(std::size_t row) const {
    const std::uint32_t begin = row == 0 ? 0 : text_ends[row - 1];
    return {characters.data() + begin, text_ends[row] - begin};
  }
};

/// The rows in about a megabyte of the file; never none. Where batches begin does not depend on the number of threads.
struct Batch {
  std::int64_t first_row = 0;
  std::size_t rows = 0;
  /// The columns that were asked for, in that order.
  std::vector<ColumnBatch> columns;
};

}  // namespace isobit::csv
