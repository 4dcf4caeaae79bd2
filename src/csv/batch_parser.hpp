#pragma once

#include <span>
#include <string_view>

#include "csv/batch.hpp"
#include "csv/column_plan.hpp"

namespace isobit::csv {

/// What to make of the chunks of a file that has been surveyed.
struct BatchRecipe {
  const Layout& layout;
  const CsvOptions& options;
  std::span<const ColumnPlan> plans;
  std::span<const std::size_t> columns;
  bool single_precision = false;
};

/// Fills `batch.columns`, reusing their memory. Returns false unless the text holds `batch.rows` rows that suit the
/// plans, which means that the file has changed.
bool parse_batch(std::string_view text, const BatchRecipe& recipe, Batch& batch);

}  // namespace isobit::csv
