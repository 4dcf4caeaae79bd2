#pragma once

#include <initializer_list>
#include <optional>

#include "ops/reduce/reduce.hpp"
#include "ops/rows/job.hpp"

namespace isobit {

/// Reductions over the same axes that build on each other, and then an elementwise result, as in softmax and the norms.
/// Where those axes are rows in memory, it is all one job that reads the input once. Elsewhere each is queued when it
/// is named. The bits are the same.
class RowStages {
 public:
  /// Throws, naming `caller`, for a bad axis.
  RowStages(std::string_view caller, const Array& input, const Axes& axes);

  // Each takes f32 or f64 values of the input's shape, and keeps the reduced axes.
  Array max(const Array& values) { return reduce(values, {.kind = ReducerKind::maximum, .dtype = values.dtype()}); }
  Array sum(const Array& values) { return exactly(values, Statistic::sum); }
  Array mean(const Array& values) { return exactly(values, Statistic::mean); }
  Array variance(const Array& values) { return exactly(values, Statistic::variance); }
  /// Of booleans, in i64.
  Array count(const Array& marks);
  /// What follows from the results above, worked out once for each row.
  Array per_row(const Array& values);

  /// `result` has the input's shape. Of the arrays from above, only the `kept` ones should be used afterwards: any
  /// other would be computed again.
  Array finish(const Array& result, std::initializer_list<const Array*> kept = {});
  /// The same without a result.
  void store(std::initializer_list<const Array*> kept);

 private:
  struct Stage {
    Array values;
    std::optional<Reducer> reducer;
    Array outcome;
  };

  Array exactly(const Array& values, Statistic statistic) {
    return reduce(values, {.dtype = values.dtype(), .statistic = statistic});
  }
  Array reduce(const Array& values, const Reducer& reducer);
  Array defer(const Array& values, const std::optional<Reducer>& reducer);
  BufferPtr queue(const Array* result, std::initializer_list<const Array*> kept);

  ReducedAxes axes_;
  /// The axes before this one are the kept ones. Nothing if the stages do not join.
  std::optional<int> first_reduced_;
  InlineVector<Stage, max_row_stages> stages_;
};

}  // namespace isobit
