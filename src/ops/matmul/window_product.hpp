#pragma once

#include "ops/matmul/job.hpp"

// Products with the windows of pictures, which Hopper's copy engine gathers on their way to the tensor cores. They have
// the bits of `matmul`. A window's elements are (taps, channels), with zeros after each tap's up to a multiple of 64.

namespace isobit {

/// `pictures` is the shape (samples, lines, columns, channels).
bool can_gather_windows(const Device& device, DType dtype, const Shape& pictures,
                        const matrix_words::IbWindows& windows, Accumulate accumulate);

/// The rows of `a` by each window: (items, rows, the windows of an item). There is one item, or one for each sample.
Array times_each_window(const Array& a, const Array& pictures, const matrix_words::IbWindows& windows,
                        std::int64_t items, Accumulate accumulate);

/// The rows of `a`, which have an element for each window, by all windows: (rows, the elements of a window).
Array times_all_windows(const Array& a, const Array& pictures, const matrix_words::IbWindows& windows,
                        Accumulate accumulate);

}  // namespace isobit
