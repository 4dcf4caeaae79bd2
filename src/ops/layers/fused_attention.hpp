#pragma once

#include <array>
#include <optional>

#include "isobit/layers.hpp"

namespace isobit::layers {

namespace attend_words {
using i64 = std::int64_t;
#include "ops/layers/kernels/attend_arguments.h"
}  // namespace attend_words

/// What the gradients need of each query.
struct QueryRows {
  Array gradient;
  Array peak;
  Array inverse_total;
  /// The gradient's product with the output.
  Array effect;
};

/// Attention in kernels of its own, with the bits of the composition. All arrays are (samples, heads of the keys, heads
/// that share them or 1, rows, columns).
///
/// A result is finished, and of the inputs' type, unless it `is_product`. Then it is in f32, and has yet to be scaled,
/// added over the heads that share keys, and rounded.
struct FusedAttention {
  struct Result {
    Array values;
    bool is_product;
  };

  const Array& query;
  const Array& key;
  const Array& value;
  /// It has the shape of the scores, and is causal itself if need be.
  const std::optional<Array>& mask;
  const Attending& how;
  double scale;
  double keeping_scale;

  [[nodiscard]] bool suits_device() const;
  /// With the peaks and totals, along a new first axis.
  [[nodiscard]] std::pair<Result, Array> forward() const;
  /// Of the queries, keys and values.
  [[nodiscard]] std::array<Result, 3> backward(const QueryRows& rows) const;
};

}  // namespace isobit::layers
