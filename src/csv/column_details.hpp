#pragma once

#include <optional>

#include "csv/column_plan.hpp"

namespace isobit::csv {

/// What traits cannot tell: the places of a column of decimals, or the offset of one of timestamps. It takes a further
/// look at each value.
class DetailFinder {
 public:
  explicit DetailFinder(ColumnPlan& plan) : plan_(plan) {}

  void add(std::string_view text);
  /// Completes the plan, or makes its column text. Throws `IoError` if the type that was asked for cannot hold a value.
  void finish(const ColumnEvidence& column, Notes& notes);

 private:
  void finish_decimals();

  ColumnPlan& plan_;
  std::string plain_;
  std::optional<std::string> misfit_;

  int scale_ = 0;
  /// The number furthest from 0, at the highest scale that there is.
  __int128_t largest_ = 0;
  std::string largest_text_;

  std::optional<int> offset_;
  bool offsets_differ_ = false;
};

}  // namespace isobit::csv
