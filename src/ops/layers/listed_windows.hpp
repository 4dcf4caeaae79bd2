#pragma once

#include "ops/layers/windows.hpp"
#include "ops/matmul/listed_product.hpp"

namespace isobit::layers {

/// Whether each sample has a matrix of windows of its own.
enum class Samples : std::uint8_t { apart, together };

/// The windows of `x` as matrices whose rows are (taps, channels of a group). They are (batch, groups, rows, outputs),
/// or (groups, rows, batch * outputs). There are none where a copy is faster, for a product with so many `kernels` in
/// each group.
std::optional<ListedMatrices> listed_windows(const Array& x, const Window& window, std::int64_t groups,
                                             std::int64_t kernels, Samples samples);

}  // namespace isobit::layers
