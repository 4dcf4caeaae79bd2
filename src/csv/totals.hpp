#pragma once

#include <span>

#include "csv/column_plan.hpp"

namespace isobit::csv {

struct SurveyedFile {
  TextFile& file;
  std::string_view name;
  const Layout& layout;
  const Survey& survey;
  std::span<const ColumnPlan> plans;
  const CsvOptions& options;
  const Division& division;
  const Progress& progress;
};

/// Throws `IoError` if a row sums up others, or is a footnote, and so would be counted as data. It looks at the first
/// rows and the last, and reads those in between only if it needs their sums.
void refuse_totals(const SurveyedFile& surveyed, Notes& notes);

}  // namespace isobit::csv
