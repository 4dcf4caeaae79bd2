#pragma once

#include <cstdint>

#include "isobit/dtype.hpp"
#include "runtime/cpu/context.hpp"

// Every `DType` here is u8, u16 or f32.

namespace isobit::cpu {

/// One term of a weighted sum of rows. A null row holds the border's constant throughout.
struct WeightedRow {
  const void* row;
  float weight;
};

/// How many rows are made together, so that they share their loads.
inline constexpr int band_rows = 4;

/// A horizontal `ResamplingFilter` of a band of rows.
struct RowResampling {
  /// Each points at position 0, and has its borders around it. Both kinds have 3 spare elements at the end.
  const float* lines[band_rows];
  float* totals[band_rows];
  std::int64_t channels;
  std::int64_t new_width;
  std::int64_t taps;
  const std::int64_t* firsts;
  const float* weights;
};

struct FilterLoops {
  /// The chains of `count` totals go through the terms. They start from +0 unless they `resume`.
  void (*add_rows)(float* totals, std::int64_t count, bool resume, DType type, const WeightedRow* terms,
                   std::int64_t term_count, float fill);
  /// The same from +0 for a band of rows of totals, `apart` from each other. Each takes its rows one term later than
  /// the one before, with the same weights, so `band_rows - 1` further terms follow.
  void (*add_band)(float* totals, std::int64_t apart, std::int64_t count, DType type, const WeightedRow* terms,
                   std::int64_t term_count, float fill);
  /// As f32, the pixels of a row from `first` to before `end`, which may lie beyond its ends.
  void (*extend_row)(float* line, std::int64_t first, std::int64_t end, DType type, const void* row, std::int64_t width,
                     std::int64_t channels, std::int64_t border, float fill);
  void (*resample_rows)(const RowResampling& resampling);
  void (*store)(DType type, void* samples, const float* totals, std::int64_t count);
  /// Where a position of an axis takes its value from; -1 for the constant.
  std::int64_t (*border_index)(std::int64_t position, std::int64_t length, std::int64_t border);
};
IB_PER_ISA(FilterLoops, filter_loops);

}  // namespace isobit::cpu
