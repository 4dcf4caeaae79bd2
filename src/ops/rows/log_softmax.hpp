#pragma once

#include "ops/rows/row_stages.hpp"

namespace isobit {

/// What `log_softmax` needs to know of each row of f32 or f64 scores.
struct LogSoftmax {
  LogSoftmax(RowStages& rows, const Array& scores);

  /// Of any of the rows' scores.
  [[nodiscard]] Array operator()(const Array& scores) const;

  Array peak;
  Array log_total;
};

}  // namespace isobit
