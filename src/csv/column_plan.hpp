#pragma once

#include <string>
#include <vector>

#include "csv/survey.hpp"

namespace isobit::csv {

/// How to read one column.
struct ColumnPlan {
  CsvColumn column;
  /// Whether the options name its type.
  bool is_demanded = false;
  char decimal = '.';
  DateOrder date_order = DateOrder::day_first;
  std::string why_text;
  /// The error for whoever asks for its values, if they can be read in two ways.
  std::string ambiguity;
};

/// Names and types the columns. Those at the end with neither a name nor a value are left out.
std::vector<ColumnPlan> plan_columns(const Layout& layout, const Survey& survey, const CsvOptions& options,
                                     Notes& notes);

}  // namespace isobit::csv
