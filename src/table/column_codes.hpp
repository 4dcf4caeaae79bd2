#pragma once

#include "isobit/table.hpp"
#include "table/scan_job.hpp"
#include "table/table_file.hpp"

namespace isobit::table {

/// Distinct, and in the order of their bytes.
using Texts = std::vector<std::string>;

/// How the values of a column or of an expression map to the codes that scans work with, which are the same in all
/// blocks.
struct ColumnCodes {
  explicit ColumnCodes(ColumnType its_type, ColumnDetail its_detail = {})
      : type(its_type), detail(std::move(its_detail)) {}
  /// Reads every dictionary of a text column.
  ColumnCodes(const TableFile& file, std::size_t column);

  /// Sets a row of a result, which must have room for it.
  void store(std::uint64_t code, Column& result, std::size_t row) const;

  ColumnType type;
  ColumnDetail detail;
  bool has_values = false;
  /// Except for text, a code plus this is a key.
  std::uint64_t base = 0;
  std::uint64_t highest_code = 0;
  ColumnForm form;
  /// For text alone.
  std::shared_ptr<const Texts> texts;
  /// A guess at the number of distinct values, nulls included.
  double distinct = 1;

  int lowest_scale = max_scale;
  int highest_scale = 0;
  bool all_finite = true;
};

}  // namespace isobit::table
